"""Writes the inputs of datasets as the fuzzer's first corpus: seed.py CORPUS DATASET..."""

import json
import sys
from pathlib import Path


def main() -> None:
    corpus, *datasets = map(Path, sys.argv[1:])
    corpus.mkdir(parents=True, exist_ok=True)
    for dataset in datasets:
        for number, line in enumerate(dataset.read_bytes().splitlines()):
            row = json.loads(line)
            text = row["stdin"] if "stdin" in row else json.dumps(row.get("input"))
            data = bytes.fromhex(row["stdin_hex"]) if "stdin_hex" in row else text.encode()
            (corpus / f"{dataset.stem}-{number}").write_bytes(data)


if __name__ == "__main__":
    main()
