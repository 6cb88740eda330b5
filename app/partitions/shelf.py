"""One attempt's partitions in the store. They go when the attempt ends.

A file holds its columns' bytes, then their index as MessagePack, then where that starts. It is
mapped into memory, so a pass neither decodes nor copies it.
"""

import mmap
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.errors import Conflict
from app.model.arrays import Ints
from app.storage.files import Store
from app.tables.columns.cells import NumberCells, TextCells, as_text_cells

LINES = "lines"
Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Shelf:
    store: Store
    token: str

    def open(self) -> None:
        self.store.write("partitions", self.token, b"")

    def write(self, name: str, columns: Columns) -> None:
        # The widest type first, so that every column is aligned.
        columns = dict(sorted(columns.items(), key=lambda named: -named[1].itemsize))
        *starts, end = accumulate((values.nbytes for values in columns.values()), initial=0)
        index = [
            (key, x.dtype.str, len(x), at)
            for (key, x), at in zip(columns.items(), starts, strict=True)
        ]
        name, staged = f"{self.token}-{name}", self.store.staging_path("partitions")
        staged = staged.with_name(f"{self.token}-{staged.name}")
        try:
            with staged.open("wb") as file:
                file.writelines(np.ascontiguousarray(values).data for values in columns.values())
                file.write(msgspec.msgpack.encode(index) + end.to_bytes(8))
            self.store.adopt("partitions", name, staged)
            self.store.read("partitions", self.token)
        except FileNotFoundError:  # a Dask task can't be killed, so it notices by itself
            self.store.delete("partitions", name)
            raise Conflict("job_finished", "The attempt has ended.") from None
        finally:
            staged.unlink(missing_ok=True)

    def read(self, name: str) -> Columns:
        return {key: values.copy() for key, values in self.mapped(name).items()}

    def mapped(self, name: str) -> Columns:
        """The file stays open for as long as any of its columns is held."""
        with self.store.local("partitions", f"{self.token}-{name}") as path, path.open() as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        index = msgspec.msgpack.decode(content[int.from_bytes(content[-8:]) : -8])
        return {key: np.frombuffer(content, kind, count, at) for key, kind, count, at in index}


def narrowed(values: Ints) -> Ints:
    """In as few bytes as they fit. A large table's time is mostly its disk's."""
    return values.astype(np.min_scalar_type(-1 - int(abs(values).max(initial=0))))


def cells_as_columns(key: str, cells: NumberCells | TextCells) -> Columns:
    """Texts are a column of codes, and the distinct texts as MessagePack."""
    if isinstance(cells, NumberCells):
        return {key: cells.values}
    texts = msgspec.msgpack.encode(cells.texts.to_list())
    return {key: narrowed(cells.codes), f"{key} texts": np.frombuffer(texts, np.uint8)}


def cells_in(columns: Columns, key: str, has_points: bool = False) -> NumberCells | TextCells:
    if (texts := columns.get(f"{key} texts")) is None:
        return NumberCells(columns[key], has_points)
    return TextCells(columns[key], pl.Series(msgspec.msgpack.decode(texts.data), dtype=pl.String))


def values_as_columns(by_key: Columns) -> Columns:
    """Of values that fields have read. Only prose needs another form."""
    columns = dict(by_key)
    for key, values in by_key.items():
        if values.dtype == object:
            cells = as_text_cells(pl.Series(values.tolist(), dtype=pl.String))
            columns |= cells_as_columns(key, cells)
    return columns


def values_in(columns: Columns) -> Columns:
    by_key = {key: cells_in(columns, key) for key in columns if not key.endswith(" texts")}
    return {
        key: cells.values if isinstance(cells, NumberCells) else cells.texts.to_numpy()[cells.codes]
        for key, cells in by_key.items()
    }
