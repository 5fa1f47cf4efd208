"""The expected answer for the tasks on standard input.

It shares neither code nor method with the skill's script: there is no topological order and no walk over slack.
Times come from the longest chains before and after each task, and the critical path is the first, in id order, of
the longest chains from a task with no dependencies to a task with no successors.
"""

from __future__ import annotations

import json
import sys


def main() -> None:
    tasks = json.loads(sys.stdin.buffer.read())
    length: dict[str, int] = {task["id"]: task["duration"] for task in tasks}
    edges: list[tuple[str, str]] = [(dep, task["id"]) for task in tasks for dep in task.get("deps") or []]
    has_successor = {first for first, _ in edges}
    has_dependency = {second for _, second in edges}

    before = dict.fromkeys(length, 0)
    # The best chain from each task to an end, as its negated length and its ids, so that the least is the best.
    onward = {name: (-length[name], [name]) for name in length if name not in has_successor}
    for _ in range(len(tasks) + 1):
        previous = (dict(before), dict(onward))
        for first, second in edges:
            before[second] = max(before[second], before[first] + length[first])
            if second in onward:
                chain = (onward[second][0] - length[first], [first, *onward[second][1]])
                onward[first] = min(onward.get(first, chain), chain)
        if (before, onward) == previous:
            break
    if (before, onward) != previous or len(onward) != len(tasks):
        sys.exit("error: the dependencies form a cycle, or two tasks have one id")

    negated, path = min((onward[name] for name in length if name not in has_dependency), default=(0, []))
    rows = []
    for name in length:
        early, late = before[name], onward[name][0] - negated
        rows.append(f'{{"id":"{name}","earliest_start":{early},"latest_start":{late},"slack":{late - early}}}')
    ids = ",".join(f'"{name}"' for name in path)
    print(f'{{"duration":{-negated},"critical_path":[{ids}],"tasks":[{",".join(rows)}]}}')


if __name__ == "__main__":
    main()
