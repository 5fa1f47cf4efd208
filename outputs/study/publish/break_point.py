"""Prose with no shell beside a script, as the input grows."""

from records import Run, select
from writing import bullets, out_of, rate, require, span, table


def slowdown(run: Run, operation: str, size: int) -> float:
    prose = run.seconds(operation=operation, size=size, mode="doc-only")
    return prose / run.seconds(operation=operation, size=size, mode="script")


def wrong_graphs(run: Run) -> tuple[int, int]:
    """Of the prose answers at the two larger sizes. It also checks the claims that go with that figure."""
    smallest = run.levels("size")[0]
    always_right = [
        run.exact(mode="script"),
        run.exact(mode="doc-only", operation="normalize"),
        run.exact(mode="doc-only", size=smallest),
    ]
    require(all(exact == answers for exact, answers in always_right), "only prose on large graphs went wrong")
    exact, answers = run.exact(mode="doc-only", operation="toposort")
    return answers - exact, answers - run.exact(mode="doc-only", operation="toposort", size=smallest)[1]


def headline(run: Run) -> str:
    _, middle, largest = run.levels("size")
    slowdowns = [slowdown(run, operation, largest) for operation in run.levels("operation")]
    return (
        f"**Prose grows slow, and then goes wrong on the harder task.** At {largest:,} records it took "
        f"{span(slowdowns)} times as long as the script. From {middle:,} it misordered {out_of(wrong_graphs(run))} "
        "graphs. The script was always exact."
    )


def by_size(run: Run) -> str:
    rows = []
    for operation in run.levels("operation"):
        for size in run.levels("size"):
            cells = [run.cell(operation=operation, size=size, mode=mode) for mode in ["doc-only", "script"]]
            times = [f"{cell['seconds']['median']:.0f}" for cell in cells]
            rows.append([operation, f"{size:,}", *map(rate, cells), *times, f"{slowdown(run, operation, size):.0f}"])
    head = ["Operation", "Size", "doc-only: exact", "script: exact", "doc-only: seconds", "script: seconds", "Ratio"]
    return table(head, *rows)


def findings(run: Run, earlier: Run) -> str:
    """`earlier` is the first study's ladder."""
    smallest, _, largest = run.levels("size")
    require(all(trial["outcome"] == "finished" for trial in run.trials), "no trial met a limit")
    require(not any(row["significant"] for row in run.report["comparisons"]), "the pass rates are not shown to differ")
    require(all(row["interval"][1] == smallest for row in run.report["crossovers"]), "the script was always faster")
    halves = {row["operation"]: row for row in select(run.report["break_points"], mode="doc-only", level=0.5)}
    require(halves["normalize"]["interval"][0] >= largest, "normalize breaks above the largest size")
    require(halves["toposort"]["interval"] == [None, None], "toposort's break point has no bound")
    causes = [cause for trial in run.trials for cause in trial["cases"][0].get("causes", [])]
    return bullets(
        f"**No break point was found.** For normalize, the size at which half fail is shown to be above {largest:,}. "
        "For toposort half did fail at each of the two larger sizes, but four cases a size put no bound on it, and the "
        "two pass rates are not shown to differ.",
        f"Of the {wrong_graphs(run)[0]} wrong orders, {causes.count('dependency-broken')} broke a dependency and "
        f"{causes.count('wrong-tie-break')} broke a tie wrongly. No trial met a limit or gave up.",
        f"The script was significantly faster already at {smallest}.",
        f"[An earlier study](#small-inputs) disagrees at {largest:,}, where its prose trials passed "
        f"{out_of(earlier.exact(mode='doc-only', size=largest))} and several gave up. They had other cases and "
        "another prompt, and were not on the relay, so it is not known why.",
    )
