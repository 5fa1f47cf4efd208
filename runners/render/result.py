"""What comes of rendering one file."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, field

# Pictures are PNGs, which every agent can view. One over this size, which a model would refuse, is made as a JPEG.
LARGEST_PNG = 3_750_000


class Broken(Exception):
    """The renderer refused the file. The message follows the file's name in a sentence."""


class NotRendered(Exception):
    """There is no picture, through no fault of the file's."""


@dataclass
class Picture:
    # Within the folder for the output.
    path: str
    label: str


@dataclass
class Result:
    pictures: list[Picture] = field(default_factory=list)
    text: str = ""
    # Whole sentences on what the pictures lack.
    notes: list[str] = field(default_factory=list)


def find_program(package: str, *names: str) -> str:
    for name in names:
        if path := shutil.which(name):
            return path
    raise NotRendered(f"{package} is not installed")
