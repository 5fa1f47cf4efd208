"""Reads a run of the study: its figures from `skillgauge report`, and its trials from its rows."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass
class Run:
    report: Json
    trials: list[Json]
    most_at_once: int

    def cell(self, **factors: object) -> Json:
        (cell,) = select(self.report["cells"], **factors)
        return cell

    def levels(self, factor: str) -> list[Any]:
        return list(dict.fromkeys(cell[factor] for cell in self.report["cells"]))

    def exact(self, **factors: object) -> tuple[int, int]:
        cells = select(self.report["cells"], **factors)
        return sum(cell["passed"] for cell in cells), sum(cell["total"] for cell in cells)


def select(rows: list[Json], **factors: object) -> list[Json]:
    return [row for row in rows if all(row[name] == level for name, level in factors.items())]


def lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def read(skillgauge: str, folder: Path) -> Run:
    """Fails if the run is unfinished."""
    command = [skillgauge, "report", str(folder), "--format", "json"]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    last_rows = {row["trial"]: row for row in lines(folder / "trials.jsonl")}
    most_at_once = max(row["open"] for row in lines(folder / "handed.jsonl"))
    return Run(report, list(last_rows.values()), most_at_once)
