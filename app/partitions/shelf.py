"""One attempt's Parquet files in the store. They go when the attempt ends."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.errors import Conflict
from app.storage.files import Store
from app.tables.columns.cells import NumberCells, TextCells

LINES = "lines"


@dataclass(frozen=True)
class Shelf:
    store: Store
    token: str

    def open(self) -> None:
        self.store.write("partitions", self.token, b"")

    def write(self, name: str, columns: dict[str, Any]) -> None:
        """Unpacked and in one piece, which is many times quicker to read."""
        name, frame = f"{self.token}-{name}.parquet", pl.DataFrame(columns)
        staged = self.store.staging_path("partitions")
        staged = staged.with_name(f"{self.token}-{staged.name}")
        try:
            frame.write_parquet(
                staged, compression="uncompressed", statistics=False, row_group_size=len(frame) + 1
            )
            self.store.adopt("partitions", name, staged)
            self.store.read("partitions", self.token)
        except FileNotFoundError:  # a Dask task can't be killed, so it notices by itself
            self.store.delete("partitions", name)
            raise Conflict("job_finished", "The attempt has ended.") from None
        finally:
            staged.unlink(missing_ok=True)

    def read(self, name: str, columns: Sequence[str] | None = None) -> pl.DataFrame:
        with self.store.local("partitions", f"{self.token}-{name}.parquet") as path:
            wanted = None if columns is None else list(columns)
            return pl.read_parquet(path, columns=wanted, glob=False, hive_partitioning=False)


def cells_as_columns(key: str, cells: NumberCells | TextCells) -> dict[str, Any]:
    """Texts are a column of codes, and one that starts with the distinct texts."""
    if isinstance(cells, NumberCells):
        return {key: cells.values}
    texts = cells.texts.extend_constant(None, len(cells) - len(cells.texts))
    return {key: cells.codes.astype(np.uint32), f"{key} texts": texts}


def cells_in(frame: pl.DataFrame, key: str, has_points: bool = False) -> NumberCells | TextCells:
    if f"{key} texts" in frame:
        return TextCells(frame[key].to_numpy(), frame[f"{key} texts"].drop_nulls().rename(""))
    return NumberCells(frame[key].to_numpy(), has_points)


def as_series(values: NDArray[Any]) -> Any:
    return pl.Series(values.tolist(), dtype=pl.String) if values.dtype == object else values
