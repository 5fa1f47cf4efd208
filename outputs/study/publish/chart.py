"""Draws the time of every trial against its size."""

from math import log10

from records import Run, select

COLOURS = {"doc-only": "#c2410c", "script": "#1d4ed8"}
PANEL_WIDTH, LEFT, TOP, BOTTOM, GAP = 320, 62, 56, 268, 44
SECONDS = [10, 30, 100, 300]
LOWEST, HIGHEST = 8, 800


def text(x: float, y: float, words: object, more: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {more}>{words}</text>'


def mark(x: float, y: float, colour: str, exact: bool) -> str:
    if exact:
        return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3.5" fill="{colour}" fill-opacity=".65"/>'
    return f'<path d="M{x - 4:.1f} {y - 4:.1f}l8 8m0-8l-8 8" stroke="{colour}" stroke-width="2"/>'


def y_of(seconds: float) -> float:
    if not LOWEST <= seconds <= HIGHEST:
        raise ValueError(f"{seconds} s is off the chart; widen its axis")
    return BOTTOM - (BOTTOM - TOP) * log10(seconds / LOWEST) / log10(HIGHEST / LOWEST)


def panel(run: Run, operation: str, left: int) -> list[str]:
    sizes = run.levels("size")

    def x_of(size: int) -> float:
        return left + 24 + (PANEL_WIDTH - 48) * log10(size / sizes[0]) / log10(sizes[-1] / sizes[0])

    parts = [text(left + PANEL_WIDTH / 2, TOP - 6, operation, 'text-anchor="middle" font-weight="bold"')]
    parts += [f'<path d="M{left} {y_of(tick):.1f}h{PANEL_WIDTH}" stroke="#ddd"/>' for tick in SECONDS]
    parts += [text(x_of(size), BOTTOM + 14, f"{size:,}") for size in sizes]
    for row, (mode, colour) in enumerate(COLOURS.items()):
        cells = select(run.report["cells"], operation=operation, mode=mode)
        points = " ".join(f"{x_of(cell['size']):.1f},{y_of(cell['seconds']['median']):.1f}" for cell in cells)
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.5"/>')
        for trial in select(run.trials, operation=operation, mode=mode):
            exact = trial["cases"][0]["grade"] == "exact"
            parts.append(mark(x_of(trial["size"]), y_of(trial["timing"]["seconds"]), colour, exact))
        for cell in cells:
            score = f"{cell['passed']}/{cell['total']}"
            parts.append(
                text(x_of(cell["size"]), BOTTOM + 34 + 16 * row, score, f'text-anchor="middle" fill="{colour}"')
            )
    return parts


def draw(run: Run) -> str:
    operations = run.levels("operation")
    width, height = LEFT + len(operations) * (PANEL_WIDTH + GAP) - GAP + 12, BOTTOM + 62
    end = 'text-anchor="end"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="sans-serif" font-size="12" fill="#222">',
        "<title>Seconds for each trial by input size, for doc-only and script</title>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        text(LEFT - 6, BOTTOM + 14, "size", end),
        text(LEFT - 6, BOTTOM + 42, "exact", end),
    ]
    parts += [text(LEFT - 6, y_of(tick) + 4, f"{tick} s", end) for tick in SECONDS]
    legend = [
        (LEFT, "doc-only, with no shell", COLOURS["doc-only"], True),
        (LEFT + 190, "script", COLOURS["script"], True),
        (LEFT + 270, "wrong", COLOURS["doc-only"], False),
    ]
    for x, words, colour, exact in legend:
        parts += [mark(x, 16, colour, exact), text(x + 10, 20, words, 'text-anchor="start"')]
    for index, operation in enumerate(operations):
        parts += panel(run, operation, LEFT + index * (PANEL_WIDTH + GAP))
    return "\n".join([*parts, "</svg>\n"])
