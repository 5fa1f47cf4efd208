"""Writes the study's figures into the docs, from its records. With --check, only says whether they are there."""

import argparse
import re
import sys

import break_point
import chart
import discovery
import five_modes
import hosts
import outside_cases
import records
import small_inputs
from writing import bullets, table

ROOT = records.STUDY.parents[1]
CHART = "docs/break-point.svg"
RUNS = ["packaging", "break-point", "discovery", "small-model", "first/upstream", "first/ladder"]


def conduct(runs: dict[str, records.Run]) -> str:
    rows = []
    for name, run in runs.items():
        faults = sum(arm["trials"]["faults"] for arm in run.report["cells"] + run.report["negatives"])
        audited = sum(trial["audit"] is not None for trial in run.trials)
        rows.append([f"`{name}`", len(run.trials), faults, audited])
    return table(["Run", "Trials", "Faults", "With a transcript"], *rows)


def passages_by_page(runs: dict[str, records.Run]) -> dict[str, dict[str, str]]:
    """Each passage has the name of its marker."""
    scores = outside_cases.read()
    headline = bullets(
        five_modes.headline(runs["packaging"]),
        break_point.headline(runs["break-point"]),
        discovery.headline(runs["discovery"]),
        outside_cases.headline(scores),
    )
    results = {
        "headline": headline,
        "packaging": five_modes.on_sub_agents(runs["packaging"]),
        "small-model": five_modes.on_a_small_model(runs["small-model"]),
        "sizes": break_point.by_size(runs["break-point"]),
        "break-point": break_point.findings(runs["break-point"], runs["first/ladder"]),
        "discovery": discovery.by_library(runs["discovery"]),
        "context-bench": outside_cases.by_setting(scores),
        "hosts": hosts.by_host(),
        "small-inputs": small_inputs.by_mode(runs["first/upstream"], runs["first/ladder"]),
        "beside-upstream": small_inputs.beside_upstream(runs["first/upstream"]),
        "conduct": conduct(runs),
    }
    return {"README.md": {"headline": headline}, "docs/results.md": results}


def filled(page: str, passages: dict[str, str]) -> str:
    text = (ROOT / page).read_text(encoding="utf-8")
    for name, passage in passages.items():
        found = re.search(f"<!-- study: {name} -->\n(.*?)<!-- end -->", text, re.DOTALL)
        if not found:
            raise SystemExit(
                f"error: {page} has lost the markers <!-- study: {name} --> and <!-- end -->; restore them"
            )
        text = f"{text[: found.start(1)]}{passage}\n\n{text[found.end(1) :]}"
    return text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skillgauge", help="the path of the program")
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    runs = {name: records.read(arguments.skillgauge, name) for name in RUNS}
    wanted = {page: filled(page, passages) for page, passages in passages_by_page(runs).items()}
    wanted[CHART] = chart.draw(runs["break-point"])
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
