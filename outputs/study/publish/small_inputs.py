"""What the first study shows and the second does not: small inputs, and upstream's protocol."""

from break_point import slowdown
from records import CODE_MODES, Run
from writing import paragraph, rate, require, seconds, table

# From sangjinsu/skill-execution-bench at ec04c89: doc-only for Claude Haiku and Claude Opus, then its code modes.
UPSTREAM = {"normalize": ["71.7%", "100%", "100%"], "toposort": ["95.0%", "88.3%", "100%"]}


def by_mode(run: Run, ladder: Run) -> str:
    exact, answers = run.exact()
    require(exact == answers, "every small answer was exact")
    operations = run.levels("operation")
    head = ["Mode", *(f"{operation}: {what}" for operation in operations for what in ["exact", "seconds"])]
    rows = []
    for mode in ["doc-only", *CODE_MODES, "in-prompt"]:
        cells = [run.cell(operation=operation, mode=mode) for operation in operations]
        rows.append([mode, *(text for cell in cells for text in [rate(cell), seconds(cell)])])

    def slowdowns(size: int) -> str:
        return " and ".join(f"{slowdown(ladder, operation, size):.1f}" for operation in operations)

    growth = paragraph(
        f"On three single cases of each operation, prose took {slowdowns(16)} times as long as the script at 16 "
        f"records, and {slowdowns(128)} times at 128."
    )
    return f"{table(head, *rows)}\n\n{growth}"


def beside_upstream(run: Run) -> str:
    def passed(operation: str, modes: list[str]) -> str:
        rates = [run.cell(operation=operation, mode=mode)["equivalent_or_better"] for mode in modes]
        return f"{sum(one['passed'] for one in rates) / sum(one['total'] for one in rates):.0%}"

    head = ["", "doc-only, Claude Haiku", "doc-only, Claude Opus", "Code, both", "Here: doc-only", "Here: code"]
    rows = [[name, *row, passed(name, ["doc-only"]), passed(name, CODE_MODES)] for name, row in UPSTREAM.items()]
    return table(head, *rows)
