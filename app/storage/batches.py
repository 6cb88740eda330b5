"""Rows on their way between a worker and the database, in a file, so neither holds them all."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

BATCH_ROWS = 5000
"""Few enough for a transaction that holds no other writer up."""


def in_batches(rows: Iterable[Any], size: int = BATCH_ROWS) -> Iterator[list[Any]]:
    remaining = iter(rows)
    return iter(lambda: list(islice(remaining, size)), [])


def append_rows(path: Path, rows: Iterable[Any]) -> None:
    with path.open("ab") as file:
        file.writelines(msgspec.json.encode(batch) + b"\n" for batch in in_batches(rows))


def read_batches(path: Path) -> Iterator[list[Any]]:
    with path.open("rb") as file:
        yield from map(msgspec.json.decode, file)
