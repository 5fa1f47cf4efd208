"""Writes figures as Markdown."""

import textwrap
from collections.abc import Iterable
from math import ceil, floor

from records import Json


def require(holds: bool, claim: str) -> None:
    """Guards the words around a figure, which would not change with it."""
    if not holds:
        raise SystemExit(f"error: the records do not show that {claim}; rewrite the passage in outputs/study/publish")


def table(*rows: Iterable[object]) -> str:
    head, *body = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    return "\n".join([head, "|---" * (head.count("|") - 1) + "|", *body])


def paragraph(text: str) -> str:
    return textwrap.fill(text, 120, break_on_hyphens=False)


def bullets(*items: str) -> str:
    wrapper = textwrap.TextWrapper(120, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(wrapper.fill(item) for item in items)


def rate(figure: Json) -> str:
    low, high = figure["interval"]
    return f"{figure['passed']}/{figure['total']} ({floor(low * 100)}-{ceil(high * 100)}%)"


def share(outcomes: Iterable[bool]) -> str:
    every = list(outcomes)
    return f"{sum(every)}/{len(every)}"


def out_of(counts: tuple[int, int]) -> str:
    return f"{counts[0]} of {counts[1]}"


def seconds(cell: Json) -> str:
    low, high = cell["seconds"]["median_interval"]
    return f"{cell['seconds']['median']:.1f} ({low:.1f}-{high:.1f})"


def span(values: Iterable[float]) -> str:
    every = list(values)
    return f"{min(every):.0f} to {max(every):.0f}"
