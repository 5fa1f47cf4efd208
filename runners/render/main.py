"""Usage: main.py FILE OUT. Renders a file of the current folder into OUT, and prints what came of it as JSON."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from pathlib import Path

from browser import NoAnswer
from documents import FILTERS, convert, render_office, render_pdf
from pages import render_image, render_page
from result import Broken, NotRendered, Result

SOUND_PAGE = "<p>Text"
SOUND_DRAWING = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
SOUND_PDF = """%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]>> endobj
trailer <</Root 1 0 R>>
"""
SOUND_OFFICE_FILE = """<?xml version="1.0" encoding="UTF-8"?>
<office:document xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0" office:version="1.2"
 office:mimetype="application/vnd.oasis.opendocument.{0}"><office:body><office:{0}/></office:body></office:document>
"""
OPEN_FORMATS = {".docx": (".fodt", "text"), ".xlsx": (".fods", "spreadsheet"), ".pptx": (".fodp", "presentation")}
RENDERERS = {
    ".pdf": "poppler",
    ".docx": "LibreOffice Writer",
    ".xlsx": "LibreOffice Calc",
    ".pptx": "LibreOffice Impress",
}


def render(file: Path, root: Path, out: Path) -> Result:
    kind = file.suffix.lower()
    out.mkdir(parents=True, exist_ok=True)
    if kind == ".pdf":
        return render_pdf(file, out)
    if kind in FILTERS:
        return render_office(file, out)
    if kind in (".html", ".htm"):
        return render_page(file, root, out)
    return render_image(file, root, out)


def make_sound_file(kind: str, folder: Path) -> Path:
    folder.mkdir()
    if kind in OPEN_FORMATS:
        suffix, body = OPEN_FORMATS[kind]
        source = folder / f"sound{suffix}"
        source.write_text(SOUND_OFFICE_FILE.format(body))
        return convert(source, kind.lstrip("."), folder / "made")[0]
    texts = {".pdf": SOUND_PDF, ".html": SOUND_PAGE, ".htm": SOUND_PAGE}
    path = folder / (f"sound{kind}" if kind in texts else "sound.svg")
    path.write_text(texts.get(kind, SOUND_DRAWING))
    return path


def render_or_blame(file: Path, out: Path) -> Result:
    """LibreOffice without Calc refuses a sound workbook as it does a broken one. So a file is called broken only if
    a sound one of its kind can be rendered."""
    try:
        return render(file, Path.cwd(), out)
    except Broken:
        kind = file.suffix.lower()
        folder = out / "sound"
        try:
            render(make_sound_file(kind, folder), folder, folder / "out")
        except Broken:
            raise NotRendered(f"{RENDERERS.get(kind, 'Chromium')} is not installed, or does not work") from None
        raise


def main() -> None:
    file, out = sys.argv[1:]
    try:
        outcome = asdict(render_or_blame(Path.cwd() / file, Path(out).resolve()))
    except Broken as reason:
        outcome = {"problem": {"broken": str(reason)}}
    except NotRendered as reason:
        outcome = {"problem": {"not-rendered": str(reason)}}
    except NoAnswer:
        outcome = {"problem": {"not-rendered": "Chromium did not answer"}}
    print(json.dumps(outcome))


main()
