from __future__ import annotations

from heapq import heappop, heappush

from contract import Refusal, as_id, id_order, main, records, to_json


def read_tasks(document: object) -> dict[str, list[str]]:
    tasks = {}
    for number, record in records(document):
        task = as_id(record.get("id"), "bad-id", number)
        listed = [] if record.get("deps") is None else record["deps"]
        if not isinstance(listed, list):
            raise Refusal("bad-deps", f"record {number} has deps that are not an array")
        deps = [as_id(dep, "bad-deps", number) for dep in listed]
        if task in tasks:
            raise Refusal("duplicate-id", f"record {number} repeats the id {to_json(task)}")
        tasks[task] = deps
    return tasks


def cycle(tasks: dict[str, list[str]], stuck: set[str]) -> list[str]:
    """Every stuck task has a stuck dependency, so following those must come round."""
    step_of: dict[str, int] = {}
    task = min(stuck)
    while task not in step_of:
        step_of[task] = len(step_of)
        task = next(dep for dep in tasks[task] if dep in stuck)
    return [*step_of, task][step_of[task] :]


def toposort(document: object) -> str:
    tasks = read_tasks(document)
    ids = sorted(tasks)
    ids.sort(key=id_order(ids))
    rank = {task: position for position, task in enumerate(ids)}
    waiting = [len(tasks[task]) for task in ids]
    waiters: list[list[int]] = [[] for _ in ids]
    for number, (task, deps) in enumerate(tasks.items(), 1):
        for dep in deps:
            if dep not in rank:
                raise Refusal("unknown-dependency", f"record {number} depends on {to_json(dep)}, which is no id")
            waiters[rank[dep]].append(rank[task])
    ready = [position for position, count in enumerate(waiting) if count == 0]
    order = []
    while ready:
        placed = heappop(ready)
        order.append(ids[placed])
        for waiter in waiters[placed]:
            waiting[waiter] -= 1
            if waiting[waiter] == 0:
                heappush(ready, waiter)
    if len(order) < len(ids):
        raise Refusal("cycle", " -> ".join(map(to_json, cycle(tasks, set(ids) - set(order)))))
    return to_json(order)


if __name__ == "__main__":
    main(toposort)
