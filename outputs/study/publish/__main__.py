"""Writes the study's figures into the docs, from its records. With --check, only says whether they are there."""

import argparse
import re
import sys
from pathlib import Path

import chart
import figures
import records

ROOT = Path(__file__).resolve().parents[3]
PAGES = {
    "README.md": ["headline"],
    "docs/results.md": ["headline", "small-inputs", "beside-upstream", "ladder", "conduct"],
}


def filled(page: str, passages: dict[str, str]) -> str:
    text = (ROOT / page).read_text(encoding="utf-8")
    for name in PAGES[page]:
        found = re.search(f"<!-- study: {name} -->\n(.*?)<!-- end -->", text, re.DOTALL)
        if not found:
            raise SystemExit(
                f"error: {page} has lost the markers <!-- study: {name} --> and <!-- end -->; restore them"
            )
        text = f"{text[: found.start(1)]}{passages[name]}\n\n{text[found.end(1) :]}"
    return text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skillgauge", help="the path of the program")
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    small, ladder = (
        records.read(arguments.skillgauge, ROOT / "outputs/study" / name) for name in ["upstream", "ladder"]
    )
    passages = figures.passages(small, ladder)
    wanted = {page: filled(page, passages) for page in PAGES} | {"docs/ladder.svg": chart.draw(ladder)}
    stale = [
        name for name, text in wanted.items() if not (ROOT / name).exists() or (ROOT / name).read_text("utf-8") != text
    ]
    for name in stale:
        if arguments.check:
            print(f"error: {name} disagrees with outputs/study; run make report", file=sys.stderr)
        else:
            (ROOT / name).write_text(wanted[name], encoding="utf-8")
    return int(arguments.check and bool(stale))


sys.exit(main())
