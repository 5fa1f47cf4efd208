"""Reads a JSON array of records on standard input and writes the result on standard output."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from heapq import heappop, heappush
from itertools import accumulate

# Not str.strip()'s default, which also removes U+001C to U+001F.
SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
INTEGER = re.compile(r"[+-]?[0-9]+")
ESCAPE = re.compile(r"\\(?:ud[89ab]..\\ud[c-f]..|(?P<lone>ud[89a-f])|.)", re.IGNORECASE)
to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Refusal(SystemExit):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(f"error: {code}: {detail}")


class Number(str):
    """A number, as the text it was written with."""


def too_deep(data: bytes) -> bool:
    """Counts the brackets outside strings, as steps of +1 and -1, without parsing."""
    marks = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = marks.translate(bytes.maketrans(b"[{]}", b"\1\1\xff\xff"), bytes(set(range(256)) - set(b'"[]{}')))
    steps = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    return 101 in accumulate(memoryview(steps).cast("b"))


def parse(data: bytes) -> object:
    if len(data) > 256 << 20:
        raise Refusal("too-large", "the input is over 256 MiB")
    try:
        if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
            data = data.decode("utf-16").encode("utf-8-sig")
        if too_deep(data):
            raise Refusal("too-deep", "more than 100 levels of nesting")
        text = data.decode("utf-8-sig")
        for escape in ESCAPE.finditer(text):
            if escape["lone"]:
                raise json.JSONDecodeError("a lone surrogate", text, escape.start())
        # Python accepts NaN and Infinity. With the word spoilt, it fails and says where.
        return json.loads(
            text, parse_int=Number, parse_float=Number, parse_constant=lambda w: json.loads(text.replace(w, "?"))
        )
    except ValueError as error:
        raise Refusal("invalid-json", str(error)) from None


def records(document: object) -> Iterator[tuple[int, dict[str, object]]]:
    if not isinstance(document, list):
        raise Refusal("not-an-array", "the top level must be an array of records")
    for number, record in enumerate(document, 1):
        if not isinstance(record, dict):
            raise Refusal("not-an-object", f"record {number} is not an object")
        yield number, record


def as_id(value: object, code: str, number: int) -> str:
    if not isinstance(value, str):
        raise Refusal(code, f"record {number} needs a string or number as an id")
    return value.strip(SPACE)


def id_order(ids: list[str]) -> Callable[[str], Decimal | str]:
    """The sort key. Decimal, unlike int, reads any number of digits."""
    return Decimal if all(map(INTEGER.fullmatch, ids)) else str


def main(operation: Callable[[object], str]) -> None:
    if len(sys.argv) > 1:
        print("error: this program takes no arguments; give it JSON on standard input", file=sys.stderr)
        sys.exit(2)
    result = operation(parse(sys.stdin.buffer.read((256 << 20) + 1)))
    try:
        with open(1, "wb", closefd=False) as stdout:
            stdout.write(result.encode() + b"\n")
    except BrokenPipeError:
        sys.exit(2)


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
