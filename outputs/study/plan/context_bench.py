"""Writes a suite for each of two skills, from checkouts of Context-Bench Skills and of its library.

What it writes is other people's text, so keep it out of this repository.
"""

import argparse
import csv
import json
import re
import shutil
from pathlib import Path

SKILLS = ["internal-comms", "skill-creator"]
CASES_PER_SKILL = 10
DATASET = "letta-leaderboard/skills-suite/data/dataset_select_use.csv"

# The library's four document skills are not openly licensed. These take their places, so that it keeps its size.
STAND_INS = {
    "docx": "Reads, writes and edits Word documents (.docx). Use for work on such a file, its comments or revisions.",
    "pdf": "Reads, makes, merges and splits PDF files, and fills in their forms. Use for work on a PDF.",
    "pptx": "Reads, makes and edits PowerPoint decks (.pptx). Use for work on slides, their layouts or their notes.",
    "xlsx": "Reads, makes and edits spreadsheets (.xlsx, .csv). Use for formulas, formatting and analysis of tables.",
}

SUITE = """\
name = "{skill}"
skills = "{skill}"
datasets = ["cases.jsonl"]
libraries = ["alone", "among-14"]
library_folder = "library"
seed = 11

[limits]
turns = 1000
seconds = 86400
"""


def case(row: dict[str, str]) -> dict[str, object]:
    """The task alone, and the four criteria of task completion."""
    after_preamble = row["input"].split("**Task:**")[1]
    task = after_preamble.split("**Response Format:**")[0].strip()
    rubric = json.loads(row["rubric_vars"])["rubric_task_completion"]
    criteria = [text.strip() for text in re.split(r"^\d\. ", rubric, flags=re.MULTILINE)[1:]]
    if len(criteria) != 4:
        raise SystemExit(f"error: {row['sample_id']} has {len(criteria)} criteria, not 4; check out the plan's commit")
    return {"id": row["sample_id"], "prompt": task, "assertions": criteria}


def write_rivals(library: Path, skill: str, folder: Path) -> None:
    for page in library.glob("*/SKILL.md"):
        if page.parent.name != skill:
            shutil.copytree(page.parent, folder / page.parent.name)
    for name, description in STAND_INS.items():
        (folder / name).mkdir()
        text = f"---\nname: {name}\ndescription: {description}\n---\n\nUse a Python library for this kind of file.\n"
        (folder / name / "SKILL.md").write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", type=Path, help="a checkout of letta-ai/letta-evals")
    parser.add_argument("library", type=Path, help="a checkout of anthropics/skills")
    parser.add_argument("out", type=Path, help="a new folder")
    arguments = parser.parse_args()
    with (arguments.benchmark / DATASET).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for skill in SKILLS:
        folder = arguments.out / skill
        shutil.copytree(arguments.library / skill, folder / skill)
        write_rivals(arguments.library, skill, folder / "library")
        chosen = [row for row in rows if row["skill"] == skill][:CASES_PER_SKILL]
        lines = [json.dumps(case(row)) + "\n" for row in chosen]
        (folder / "cases.jsonl").write_text("".join(lines), encoding="utf-8")
        (folder / "suite.toml").write_text(SUITE.format(skill=skill), encoding="utf-8")


main()
