"""Prints the judged runs of Context-Bench Skills as a table of scores, which has none of the benchmark's text."""

import argparse
import csv
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

COLUMNS = ["skill", "case", "setting", "criterion", "holds", "blind", "needs_skill", "loaded"]


def scores(skillgauge: str, run: Path) -> Iterator[list[object]]:
    """A row for each criterion of each trial."""
    command = [skillgauge, "report", str(run), "--format", "json"]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    rows = [json.loads(line) for line in (run / "trials.jsonl").read_text(encoding="utf-8").splitlines()]
    audits = {row["trial"]: row["audit"] for row in rows}
    needing_skill = {(row["case"], row["assertion"]) for row in report["grid"] if row["remark"] == "needs-the-skill"}
    for judgment in report["judged"]["judgments"]:
        arm, case = judgment["arm"], judgment["case"]
        setting = "none" if arm["mode"] == "none" else arm["library"]
        is_loaded = any(load["right"] for load in audits[judgment["trial"]]["loads"])
        for number, finding in enumerate(judgment["findings"], start=1):
            if not isinstance(finding["verdict"], bool):
                raise SystemExit(
                    f"error: criterion {number} of {case} in {run} is undecided, and the table has no such score"
                )
            flags = [finding["verdict"], finding["blind"], (case, finding["text"]) in needing_skill, is_loaded]
            yield [arm["operation"], case, setting, number, *map(int, flags)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skillgauge", help="the path of the program")
    parser.add_argument("runs", type=Path, nargs="+")
    arguments = parser.parse_args()
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(COLUMNS)
    for run in arguments.runs:
        writer.writerows(sorted(scores(arguments.skillgauge, run)))


main()
