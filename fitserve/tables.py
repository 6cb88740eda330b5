"""A path or a frame, as files to send."""

import io
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Protocol

if TYPE_CHECKING:
    import polars as pl

PART_MB = 256
_BYTES_PER_CELL = 8


class Frame(Protocol):
    """A pandas or Polars DataFrame."""

    @property
    def columns(self) -> Any: ...

    @property
    def shape(self) -> tuple[int, int]: ...


FilePath = str | os.PathLike[str]
Table = Frame | FilePath


@dataclass(frozen=True)
class Upload:
    """A file, or rows that become one only when they are sent."""

    source: "Path | pl.DataFrame"

    @property
    def name(self) -> str:
        return self.source.name if isinstance(self.source, Path) else "table.parquet"

    def open(self) -> BinaryIO:
        if isinstance(self.source, Path):
            return self.source.open("rb")
        self.source.write_parquet(file := io.BytesIO())
        file.seek(0)
        return file


def whole(table: Table) -> Upload:
    if isinstance(table, str | os.PathLike):
        return Upload(Path(table).expanduser())
    from fitserve.frames import as_polars

    return Upload(as_polars(table))


def in_parts(table: Table, most_bytes: float) -> Iterator[Upload]:
    """A file stays whole."""
    rows = (upload := whole(table)).source
    if isinstance(rows, Path) or rows.is_empty():
        yield upload
        return
    size = max(rows.estimated_size(), rows.height * rows.width * _BYTES_PER_CELL)
    yield from map(Upload, rows.iter_slices(math.ceil(rows.height / math.ceil(size / most_bytes))))
