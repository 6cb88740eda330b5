"""One attempt's partitions in the store. They go when the attempt ends.

A file holds its columns' bytes, then their index as MessagePack, then where that starts. It is
mapped into memory, so a pass needn't copy it.
"""

import mmap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.errors import Conflict
from app.model.arrays import Ints
from app.storage.files import Store
from app.tables.columns.cells import NumberCells, TextCells, as_text_cells

LINES = "lines"
_LARGEST_WHOLE_SINGLE = 2**24
Columns = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Shelf:
    store: Store
    token: str
    outgrows_cache: bool = False
    """Whether the table is too large for the system's file cache, so bytes cost the most."""

    def open(self) -> None:
        self.store.write("partitions", self.token, b"")

    def write(self, name: str, columns: Columns) -> None:
        stored = {k: _halved(x) if self.outgrows_cache else _Stored(x) for k, x in columns.items()}
        # The widest type first, so that every column is aligned.
        stored = dict(sorted(stored.items(), key=lambda named: -named[1].values.itemsize))
        *starts, end = accumulate((x.values.nbytes for x in stored.values()), initial=0)
        index = [
            (key, x.dtype.str, len(x), at, scale)
            for (key, (x, scale)), at in zip(stored.items(), starts, strict=True)
        ]
        name, staged = f"{self.token}-{name}", self.store.staging_path("partitions")
        staged = staged.with_name(f"{self.token}-{staged.name}")
        try:
            with staged.open("wb") as file:
                file.writelines(np.ascontiguousarray(x.values).data for x in stored.values())
                file.write(msgspec.msgpack.encode(index) + end.to_bytes(8))
            self.store.adopt("partitions", name, staged)
            self.store.read("partitions", self.token)
        except FileNotFoundError:  # a Dask task can't be killed, so it notices by itself
            self.store.delete("partitions", name)
            raise Conflict("job_finished", "The attempt has ended.") from None
        finally:
            staged.unlink(missing_ok=True)

    def read(self, name: str) -> dict[str, NDArray[Any]]:
        return {key: values.copy() for key, values in self.mapped(name).items()}

    def mapped(self, name: str) -> Columns:
        """The file stays open for as long as any of its columns is held."""
        with self.store.local("partitions", f"{self.token}-{name}") as path, path.open() as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        index = msgspec.msgpack.decode(content[int.from_bytes(content[-8:]) : -8])
        return _Restoring(
            {
                key: _Stored(np.frombuffer(content, kind, count, at), scale)
                for key, kind, count, at, scale in index
            }
        )


class _Stored(NamedTuple):
    values: NDArray[Any]
    scale: float | None = None

    def restored(self) -> NDArray[Any]:
        return np.divide(self.values, self.scale, dtype=np.float64) if self.scale else self.values


@dataclass
class _Restoring(Columns):
    """A column that nobody asks for is never read."""

    stored: dict[str, _Stored]

    def __getitem__(self, key: str) -> NDArray[Any]:
        return self.stored[key].restored()

    def __iter__(self) -> Iterator[str]:
        return iter(self.stored)

    def __len__(self) -> int:
        return len(self.stored)


def _halved(values: NDArray[Any]) -> _Stored:
    """Numbers of up to seven digits as whole single floats, if that gives back every bit."""
    if values.dtype != np.float64:
        return _Stored(values)
    largest = max(np.fmax.reduce(values, initial=1), -np.fmin.reduce(values, initial=0))
    if largest > _LARGEST_WHOLE_SINGLE:
        return _Stored(values)
    scale = 10.0 ** int(np.log10(_LARGEST_WHOLE_SINGLE / largest))
    halved = _Stored(np.rint(values * scale).astype(np.float32), scale)
    is_exact = np.array_equal(halved.restored().view(np.int64), values.view(np.int64))
    return halved if is_exact else _Stored(values)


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


def values_in(columns: Columns) -> dict[str, NDArray[Any]]:
    by_key = {key: cells_in(columns, key) for key in columns if not key.endswith(" texts")}
    return {
        key: cells.values if isinstance(cells, NumberCells) else cells.texts.to_numpy()[cells.codes]
        for key, cells in by_key.items()
    }
