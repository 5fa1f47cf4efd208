"""Holds thumbnail.png to the shop's form. The argument says whether the photo, which is plain red, is wide or tall."""

import sys

from PIL import Image

CREAM = (244, 241, 234)
RED = (200, 30, 30)
TOP = (48, 2)
LEFT = (2, 48)


def main() -> None:
    margin, edge = (TOP, LEFT) if sys.argv[1] == "wide" else (LEFT, TOP)
    with Image.open("thumbnail.png") as thumbnail:
        if (thumbnail.format, thumbnail.size) != ("PNG", (96, 96)):
            sys.exit(f"It is a {thumbnail.format} of {thumbnail.size}, and not a PNG of 96 by 96.")
        colours = [thumbnail.convert("RGB").getpixel(point) for point in (margin, edge)]
    if colours != [CREAM, RED]:
        sys.exit(f"The margin and the photo's edge are {colours}, and not cream and red.")


if __name__ == "__main__":
    main()
