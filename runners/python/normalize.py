from __future__ import annotations

from contract import SPACE, Number, as_id, id_order, main, records, to_json

FIRST_KEYS = {"id": 0, "title": 1, "status": 2}
LABELS = {
    "to do": "todo",
    "pending": "todo",
    "in progress": "doing",
    "wip": "doing",
    "complete": "done",
    "completed": "done",
}


def write(value: object) -> str:
    """Compact JSON, with strings trimmed and keys in order."""
    if isinstance(value, str):
        return value if isinstance(value, Number) else to_json(value.strip(SPACE))
    if isinstance(value, list):
        return "[" + ",".join(map(write, value)) + "]"
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: (FIRST_KEYS.get(key, 3), key))
        return "{" + ",".join([to_json(key) + ":" + write(value[key]) for key in keys]) + "}"
    return to_json(value)


def normalize(document: object) -> str:
    rows = []
    for number, record in records(document):
        task_id = as_id(record.get("id", ""), "bad-id", number)
        if "id" in record:
            record["id"] = task_id
        status = record.get("status")
        if type(status) is str:
            # One character at a time, so that a final sigma is not special.
            label = "".join(map(str.lower, status.strip(SPACE)))
            record["status"] = LABELS.get(label, label)
        rows.append((task_id, write(record)))
    key = id_order([task_id for task_id, _ in rows])
    rows.sort(key=lambda row: key(row[0]))
    return "[" + ",".join([text for _, text in rows]) + "]"


if __name__ == "__main__":
    main(normalize)
