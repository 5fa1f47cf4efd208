"""Prints a project of $SIZE tasks, which is the same for the same $SEED."""

from __future__ import annotations

import json
import os
import random

# Dependencies are among this many tasks before, so that chains get longer as projects do.
REACH = 6
# Few and small, so that chains often tie.
DURATIONS = [0, 1, 2, 2, 3, 3, 5]


def main() -> None:
    size = int(os.environ["SIZE"])
    # Python promises the same numbers in every version only for `random()`.
    draw = random.Random(int(os.environ["SEED"])).random

    def below(limit: int) -> int:
        return int(draw() * limit)

    # Neither the ids' order nor the rows' gives away the order of the work.
    ids = [f"T{number}" for number in sorted(range(1, size + 1), key=lambda _: draw())]
    rows = []
    for index, name in enumerate(ids):
        count = 0 if index == 0 or draw() < 0.1 else 1 + below(3)
        deps = sorted({ids[index - 1 - below(min(index, REACH))] for _ in range(count)})
        task = {"id": name, "duration": DURATIONS[below(len(DURATIONS))], "deps": deps}
        rows.append(json.dumps(task, separators=(",", ":")))
    print("[\n" + ",\n".join(sorted(rows, key=lambda _: draw())) + "\n]")


if __name__ == "__main__":
    main()
