"""Every passage of the docs that holds a figure of the study, by the name of its marker."""

import textwrap
from collections.abc import Iterable
from math import ceil, floor

from records import Json, Run, select

CODE = ["inline-code", "script", "compiled-binary", "wasm"]
# From sangjinsu/skill-execution-bench at ec04c89: doc-only for Claude Haiku and Claude Opus, then its code modes.
UPSTREAM = {"normalize": ["71.7%", "100%", "100%"], "toposort": ["95.0%", "88.3%", "100%"]}


def require(holds: bool, claim: str) -> None:
    if not holds:
        raise SystemExit(f"error: the records do not show that {claim}; rewrite the passage in figures.py")


def table(*rows: Iterable[object]) -> str:
    head, *body = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    return "\n".join([head, "|---" * (head.count("|") - 1) + "|", *body])


def bullets(*items: str) -> str:
    wrapper = textwrap.TextWrapper(120, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(wrapper.fill(item) for item in items)


def rate(figure: Json) -> str:
    low, high = figure["interval"]
    return f"{figure['passed']}/{figure['total']} ({floor(low * 100)}-{ceil(high * 100)}%)"


def median(cell: Json) -> float:
    return float(cell["seconds"]["median"])


def span(values: list[float]) -> str:
    return f"{min(values):.0f} to {max(values):.0f}"


def small_inputs(run: Run) -> str:
    def pair(cell: Json) -> list[str]:
        low, high = cell["seconds"]["median_interval"]
        return [rate(cell), f"{median(cell):.1f} ({low:.1f}-{high:.1f})"]

    operations = run.levels("operation")
    head = ["Mode", *(f"{operation}: {what}" for operation in operations for what in ["exact", "seconds"])]
    rows = [
        [mode, *(text for operation in operations for text in pair(run.cell(operation=operation, mode=mode)))]
        for mode in ["doc-only", *CODE, "in-prompt"]
    ]
    return table(head, *rows)


def beside_upstream(run: Run) -> str:
    def share(operation: str, modes: list[str]) -> str:
        rates = [run.cell(operation=operation, mode=mode)["equivalent_or_better"] for mode in modes]
        return f"{sum(one['passed'] for one in rates) / sum(one['total'] for one in rates):.0%}"

    head = ["", "doc-only, Claude Haiku", "doc-only, Claude Opus", "Code, both", "Here: doc-only", "Here: code"]
    return table(head, *([name, *row, share(name, ["doc-only"]), share(name, CODE)] for name, row in UPSTREAM.items()))


def ladder_table(run: Run) -> str:
    def row(operation: str, size: int) -> list[str]:
        prose, script = (run.cell(operation=operation, size=size, mode=mode) for mode in ["doc-only", "script"])
        times = [f"{median(cell):.1f}" if cell["passed"] else "-" for cell in [prose, script]]
        ratio = f"{median(prose) / median(script):.1f}" if prose["passed"] else "-"
        return [operation, f"{size:,}", rate(prose), rate(script), *times, ratio]

    head = ["Operation", "Size", "doc-only: exact", "script: exact", "doc-only: seconds", "script: seconds", "Ratio"]
    return table(head, *(row(operation, size) for operation in run.levels("operation") for size in run.levels("size")))


def ladder_findings(run: Run) -> str:
    largest = run.levels("size")[-1]
    failed = select(run.trials, mode="doc-only", size=largest)
    grades = [trial["cases"][0]["grade"] for trial in failed]
    require(all(trial["outcome"] == "finished" for trial in run.trials), "no limit was reported")
    require(not any(row["significant"] for row in run.report["comparisons"]), "the pass rates are not shown to differ")
    require(all(row["position"] == "below" for row in run.report["crossovers"]), "the script was always faster")
    faster = " and ".join(f"{row['interval'][1]:,.0f} for {row['operation']}" for row in run.report["crossovers"])
    halves = select(run.report["break_points"], mode="doc-only", level=0.5)
    require(all(row["interval"][1] is None for row in halves), "the break point has no upper bound")
    return bullets(
        f"At {largest:,}, {grades.count('missing')} doc-only trials left no answer and {grades.count('wrong')} a wrong "
        "one. No limit of tokens or time was reported.",
        f"**No by-hand break point is established.** The method is unverified, and the interval for the size at which "
        f'half fail is only "above {floor(min(row["interval"][0] for row in halves))}". Over all sizes together, the '
        "two pass rates are not shown to differ.",
        f"The script was the faster from the smallest size, so there was no crossover to see. The difference is "
        f"significant from size {faster}.",
    )


def headline(small: Run, ladder: Run) -> str:
    *_, solved, largest = ladder.levels("size")
    exact, answers = small.exact()
    require(exact == answers, "every small answer was exact")
    lower = [ladder.exact(mode="doc-only", size=size) for size in ladder.levels("size")[:-1]]
    require(all(passed == total for passed, total in lower), "prose was exact below the largest size")
    ratios = [
        median(ladder.cell(operation=name, size=solved, mode="doc-only"))
        / median(ladder.cell(operation=name, size=solved, mode="script"))
        for name in ladder.levels("operation")
    ]
    missing = sum(cell["failures"]["missing"] for cell in select(ladder.report["cells"], mode="doc-only", size=largest))
    code = [median(cell) for cell in small.report["cells"] if cell["mode"] in CODE]
    prose = [median(cell) for cell in select(small.report["cells"], mode="doc-only")]
    return bullets(
        f"**On small inputs every packaging was right:** {exact} of {answers} answers were exact. A trial's median "
        f"time was {span(code)} s with any of the four kinds of code, and {span(prose)} s with prose.",
        f"**Prose grew slow before it went wrong.** It was exact up to {solved} records, where it took {span(ratios)} "
        "times as long as the script. At {:,} it passed {} of {} ({} gave no answer), and the script {} of {}.".format(
            largest, *ladder.exact(mode="doc-only", size=largest), missing, *ladder.exact(mode="script", size=largest)
        ),
        f"That is {len(small.trials) + len(ladder.trials)} trials of one model, and only {lower[0][1] // len(ratios)} "
        "cases for each operation at each larger size. Prose trials were told to use no code, and that is unverified.",
    )


def conduct(small: Run, ladder: Run) -> str:
    def row(name: str, run: Run) -> list[object]:
        cells = run.report["cells"]
        faults = sum(cell["trials"]["faults"] for cell in cells)
        accounts = sum(bool(trial["self_reported"]) for trial in run.trials)
        timed = sum(trial["timing"] is not None for trial in run.trials)
        with_tokens = sum(trial["usage"]["total_tokens"] is not None for trial in run.trials)
        return [f"`{name}`", len(run.trials), faults, run.most_at_once, timed, accounts, with_tokens]

    head = ["Run", "Trials", "Faults", "Most at once", "With a time", "With an account", "With tokens"]
    return table(head, row("upstream", small), row("ladder", ladder))


def passages(small: Run, ladder: Run) -> dict[str, str]:
    return {
        "headline": headline(small, ladder),
        "small-inputs": small_inputs(small),
        "beside-upstream": beside_upstream(small),
        "ladder": ladder_table(ladder) + "\n\n" + ladder_findings(ladder),
        "conduct": conduct(small, ladder),
    }
