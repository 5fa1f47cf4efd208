"""Reads a JSON array of tasks on standard input and prints their critical-path schedule."""

from __future__ import annotations

import json
import re
import sys
from graphlib import CycleError, TopologicalSorter


def read_tasks(tasks: object) -> tuple[dict[str, int], dict[str, list[str]]]:
    """Each task's duration and dependencies, by id, in the input's order."""
    if not isinstance(tasks, list) or not all(isinstance(task, dict) for task in tasks):
        raise ValueError("the input must be an array of objects")
    durations: dict[str, int] = {}
    deps: dict[str, list[str]] = {}
    for number, task in enumerate(tasks, 1):
        name, duration = task.get("id"), task.get("duration")
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9_-]+", name) or name in durations:
            raise ValueError(f"task {number} needs an id of its own, made of ASCII letters, digits, - and _")
        if type(duration) is not int or duration < 0:
            raise ValueError(f"the duration of {name} must be a whole number, 0 or more")
        durations[name] = duration
        deps[name] = [] if task.get("deps") is None else task["deps"]
    for name, needed in deps.items():
        if not isinstance(needed, list) or not all(isinstance(dep, str) and dep in durations for dep in needed):
            raise ValueError(f"the deps of {name} must be an array of other tasks' ids")
    return durations, deps


def schedule(durations: dict[str, int], deps: dict[str, list[str]]) -> dict[str, object]:
    order = list(TopologicalSorter(deps).static_order())
    successors: dict[str, list[str]] = {name: [] for name in durations}
    earliest: dict[str, int] = {}
    for name in order:
        earliest[name] = max((earliest[dep] + durations[dep] for dep in deps[name]), default=0)
        for dep in deps[name]:
            successors[dep].append(name)
    total = max((earliest[name] + durations[name] for name in order), default=0)

    latest: dict[str, int] = {}
    for name in reversed(order):
        latest[name] = min((latest[after] for after in successors[name]), default=total) - durations[name]

    path: list[str] = []
    choices = [name for name in order if not deps[name] and latest[name] == 0]
    while choices:
        name = min(choices)
        path.append(name)
        finish = earliest[name] + durations[name]
        choices = [after for after in successors[name] if earliest[after] == latest[after] == finish]

    rows = [
        {"id": n, "earliest_start": earliest[n], "latest_start": latest[n], "slack": latest[n] - earliest[n]}
        for n in durations
    ]
    return {"duration": total, "critical_path": path, "tasks": rows}


def main() -> None:
    try:
        result = schedule(*read_tasks(json.loads(sys.stdin.buffer.read())))
    except CycleError as error:
        sys.exit(f"error: the dependencies form a cycle: {', '.join(error.args[1])}")
    except ValueError as error:
        sys.exit(f"error: {error}")
    sys.stdout.buffer.write(json.dumps(result, separators=(",", ":")).encode() + b"\n")


if __name__ == "__main__":
    main()
