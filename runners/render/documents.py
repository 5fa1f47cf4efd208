"""Renders PDFs with poppler, and office files by way of LibreOffice."""

from __future__ import annotations

import csv
import re
import subprocess
import zipfile
import zlib
from pathlib import Path
from xml.parsers import expat

from result import LARGEST_PNG, Broken, NotRendered, Picture, Result, find_program

MOST_PAGES = 20
LONGEST_SIDE = "1600"
SECONDS = 120
# A longer sheet would be too small to read as one picture.
MOST_ROWS_ON_ONE_PAGE = 100

# LibreOffice would open anything, as plain text if need be, so each kind of file is held to its own filter.
FILTERS = {".docx": "MS Word 2007 XML", ".xlsx": "Calc MS Excel 2007 XML", ".pptx": "Impress MS PowerPoint 2007 XML"}
FOLDERS = {".docx": "word", ".xlsx": "xl", ".pptx": "ppt"}
# Every sheet, in UTF-8, with its cells as they are shown. The field in braces asks for formulas in place of values.
SHEETS_AS_CSV = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,true,{},false,-1"
SHEETS_ON_ONE_PAGE = 'pdf:calc_pdf_Export:{"SinglePageSheets":{"type":"boolean","value":"true"}}'


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    name = Path(command[0]).name
    try:
        ended = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=SECONDS)
    except subprocess.TimeoutExpired:
        raise NotRendered(f"{name} took over {SECONDS} seconds") from None
    if ended.returncode < 0:
        raise NotRendered(f"{name} was ended by signal {-ended.returncode}")
    return ended


def render_pdf(file: Path, out: Path, unit: str = "page") -> Result:
    pdfinfo, pdftoppm, pdftotext = (find_program("poppler", name) for name in ["pdfinfo", "pdftoppm", "pdftotext"])
    info = run(pdfinfo, file)
    counts = re.findall(r"^Pages:\s+(\d+)$", info.stdout, re.MULTILINE)
    drawing = run(pdftoppm, "-png", "-scale-to", LONGEST_SIDE, "-l", str(MOST_PAGES), file, out / "p")
    paths = sorted(out.glob("p-*.png"))
    if not counts or not paths or any(path.stat().st_size == 0 for path in paths):
        complaints = (info.stderr or drawing.stderr).strip().splitlines() or ["it has no page"]
        raise Broken(f"cannot be opened as a PDF: {complaints[-1]}")

    result = Result()
    for number, path in enumerate(paths, 1):
        if path.stat().st_size > LARGEST_PNG:
            run(pdftoppm, "-jpeg", "-scale-to", LONGEST_SIDE, "-f", str(number), "-l", str(number), file, out / "p")
            path = path.with_suffix(".jpg")
        result.pictures.append(Picture(path.name, f"{unit} {number}"))
    pages = run(pdftotext, "-layout", file, "-").stdout.split("\f")[:-1]
    result.text = "\n".join(f"[{unit} {number}]\n{text}" for number, text in enumerate(pages, 1))
    # To keep a table's rows together, the layout also runs the lines of neighbouring columns into each other.
    flowing = run(pdftotext, file, "-").stdout.replace("\f", "\n")
    if flowing.split() != " ".join(pages).split():
        result.text += f"\n[the same text, a column at a time]\n{flowing}"
    if int(counts[-1]) > len(paths):
        result.notes.append(f"Only the first {len(paths)} of its {counts[-1]} {unit}s have pictures.")
    return result


def convert(file: Path, target: str, out: Path) -> list[Path]:
    """Has LibreOffice convert the file into the new folder `out`. Returns what it wrote, in the order of writing."""
    command = [find_program("LibreOffice", "soffice", "libreoffice"), "--headless"]
    if file.suffix.lower() in FILTERS:
        command.append(f"--infilter={FILTERS[file.suffix.lower()]}")
    out.mkdir(parents=True)
    printed = run(*command, "--convert-to", target, "--outdir", out, file).stdout
    written = sorted(out.iterdir(), key=lambda path: printed.find(str(path)))
    if not written:
        raise Broken("cannot be opened by LibreOffice")
    return written


def check_parts(file: Path) -> None:
    """LibreOffice shows what it can of a damaged file, and says nothing. Office would refuse it."""
    kind = file.suffix.lower()
    name = ""
    try:
        with zipfile.ZipFile(file) as archive:
            parts = [name for name in archive.namelist() if re.fullmatch(rf"{FOLDERS[kind]}/.*\.xml", name)]
            for name in parts:
                with archive.open(name) as part:
                    expat.ParserCreate().ParseFile(part)
    except (zipfile.BadZipFile, zlib.error):
        raise Broken(f"is not a {kind} file, which would be a whole zip archive") from None
    except expat.ExpatError as error:
        raise Broken(f"has damaged XML in {name} ({error})") from None
    if not parts:
        raise Broken(f"is not a {kind} file, which would have a folder {FOLDERS[kind]}/ in it")


def render_office(file: Path, out: Path) -> Result:
    kind = file.suffix.lower()
    check_parts(file)
    if kind == ".xlsx":
        return render_workbook(file, out)
    return render_pdf(convert(file, "pdf", out / "pdf")[0], out, "slide" if kind == ".pptx" else "page")


def read_sheets(file: Path, out: Path, as_formulas: bool) -> dict[str, list[list[str]]]:
    csv.field_size_limit(1 << 30)
    sheets = {}
    for path in convert(file, SHEETS_AS_CSV.format(str(as_formulas).lower()), out):
        with path.open(encoding="utf-8", errors="replace", newline="") as lines:
            sheets[path.stem.removeprefix(f"{file.stem}-")] = list(csv.reader(lines))
    return sheets


def column_name(index: int) -> str:
    before, last = divmod(index, 26)
    return (column_name(before - 1) if before else "") + chr(ord("A") + last)


def render_workbook(file: Path, out: Path) -> Result:
    values = read_sheets(file, out / "values", as_formulas=False)
    formulas = read_sheets(file, out / "formulas", as_formulas=True)
    lines = []
    for name, rows in values.items():
        lines.append(f"[sheet {name}]")
        for number, row in enumerate(rows, 1):
            if any(row):
                lines.append(f"row {number}: " + " | ".join(row).rstrip(" |"))
        for number, (row, written) in enumerate(zip(rows, formulas.get(name, [])), 1):
            for index, (value, formula) in enumerate(zip(row, written)):
                if formula.startswith("=") and formula != value:
                    lines.append(f"formula in {column_name(index)}{number}: {formula}")

    is_short = all(len(rows) <= MOST_ROWS_ON_ONE_PAGE for rows in values.values())
    result = render_pdf(convert(file, SHEETS_ON_ONE_PAGE if is_short else "pdf", out / "pdf")[0], out)
    result.text = "\n".join(lines) + "\n"
    return result
