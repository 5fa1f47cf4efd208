"""Reads the study's records: a run's figures from `skillgauge report`, and its trials from its rows."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

STUDY = Path(__file__).resolve().parents[1]
CODE_MODES = ["inline-code", "script", "compiled-binary", "wasm"]


@dataclass
class Run:
    report: Json
    trials: list[Json]

    def cell(self, **factors: object) -> Json:
        (cell,) = select(self.report["cells"], **factors)
        return cell

    def levels(self, factor: str) -> list[Any]:
        return list(dict.fromkeys(cell[factor] for cell in self.report["cells"]))

    def exact(self, **factors: object) -> tuple[int, int]:
        cells = select(self.report["cells"], **factors)
        return sum(cell["passed"] for cell in cells), sum(cell["total"] for cell in cells)

    def seconds(self, **factors: object) -> float:
        """The median for a trial."""
        return float(self.cell(**factors)["seconds"]["median"])


def select(rows: list[Json], **factors: object) -> list[Json]:
    return [row for row in rows if all(row[name] == level for name, level in factors.items())]


def lines(name: str) -> list[Json]:
    return [json.loads(line) for line in (STUDY / name).read_text(encoding="utf-8").splitlines()]


def read(skillgauge: str, name: str) -> Run:
    """Fails if the run is unfinished."""
    command = [skillgauge, "report", str(STUDY / name), "--format", "json"]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    last_rows = {row["trial"]: row for row in lines(f"{name}/trials.jsonl")}
    return Run(report, list(last_rows.values()))
