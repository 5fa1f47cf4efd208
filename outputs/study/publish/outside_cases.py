"""The cases of Context-Bench Skills. Only their scores are kept, so these figures do not come from a report."""

import csv
from math import ceil, floor, sqrt
from statistics import mean, stdev

from records import STUDY, Json, select
from writing import paragraph, require, table

SETTINGS = ["none", "alone", "among-14"]
# Student's t at 97.5%, by the number of cases.
CRITICAL_T = {10: 2.262, 20: 2.093}
# From letta.com/blog/context-bench-skills, for the models that use skills well.
PUBLISHED = ["Published, for all 100 cases", "-", "-", "-", "+14.1", "-6.5"]


def read() -> list[Json]:
    with (STUDY / "context-bench.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def scores(rows: list[Json], setting: str) -> list[float]:
    """The share of criteria that hold, for each case in order."""
    cases = sorted({row["case"] for row in rows})
    return [mean(float(row["holds"]) for row in select(rows, case=case, setting=setting)) for case in cases]


def difference(rows: list[Json], setting: str, against: str) -> str:
    """In points, with the interval that a report gives a difference: one case won by each side is added for it."""
    gains = [ours - theirs for ours, theirs in zip(scores(rows, setting), scores(rows, against))]
    padded = [*gains, 1.0, -1.0]
    reach = CRITICAL_T[len(gains)] * stdev(padded) / sqrt(len(padded))
    low, high = floor(100 * (mean(padded) - reach)), ceil(100 * (mean(padded) + reach))
    return f"{100 * mean(gains):+.1f} ({low:+} to {high:+})"


def headline(rows: list[Json]) -> str:
    none, alone = (mean(scores(rows, setting)) for setting in ["none", "alone"])
    gains = {}
    for skill in {row["skill"] for row in rows}:
        of_skill = select(rows, skill=skill)
        gains[skill] = mean(scores(of_skill, "alone")) - mean(scores(of_skill, "none"))
    require(gains["skill-creator"] > 10 * gains["internal-comms"], "one skill has nearly all of the gain")
    return (
        f"**On {len(scores(rows, 'none'))} cases from Context-Bench Skills,** the right skill raised the score from "
        f"{none:.0%} to {alone:.0%} (model-labelled), a lift in points of {difference(rows, 'alone', 'none')}. Nearly "
        "all of it came from one of the two skills."
    )


def by_setting(rows: list[Json]) -> str:
    groups = {"All 20 cases": rows}
    groups |= {f"{skill}, 10 cases": select(rows, skill=skill) for skill in sorted({row["skill"] for row in rows})}
    groups["All, less criteria that need the skill"] = select(rows, needs_skill="0")
    body = []
    for name, group in groups.items():
        means = [f"{mean(scores(group, setting)):.1%}" for setting in SETTINGS]
        body.append([name, *means, difference(group, "alone", "none"), difference(group, "among-14", "alone")])
    head = ["", "No skill", "Alone", "Among 14", "Alone, less no skill", "Among 14, less alone"]

    with_skill = [row for row in select(rows, criterion="1") if row["setting"] != "none"]
    criteria = select(rows, setting="none")
    notes = paragraph(
        f"The skill was loaded in {len(select(with_skill, loaded='1'))} of the {len(with_skill)} trials that had it. "
        f"{len(select(criteria, needs_skill='1'))} of the {len(criteria)} criteria ask for the use of the skill's own "
        "scripts. The benchmark counts those, and `eval` would not, so the table has both figures. "
        f"{len(select(rows, blind='0'))} of the {len(rows)} verdicts needed a transcript, and so were not blind."
    )
    return f"{table(head, *body, PUBLISHED)}\n\n{notes}"
