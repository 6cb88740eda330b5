"""Parquet."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from app.errors import Finding
from app.settings import Limits
from app.tables.formats.bounds import check_width
from app.tables.formats.packed import check_unpacked
from app.tables.layout.header import own_names
from app.tables.options import ReadOptions
from app.tables.source import Batch, Source, no_rows


def read_parquet(path: Path, options: ReadOptions, limits: Limits) -> Source:
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    given = scan.collect_schema().names()
    check_width(len(given), limits)
    if not given:
        raise no_rows()
    check_unpacked(scan.select(pl.len()).collect().item() * len(given) * 8, limits)
    findings: list[Finding] = []
    names = own_names(given, options, findings)
    kinds = zip(names, scan.collect_schema().dtypes(), strict=True)
    return Source(
        names,
        lambda: _slices(scan, len(names), limits),
        {"format": "parquet"},
        findings,
        unit="row",
        categorical=frozenset(name for name, kind in kinds if kind in (pl.Categorical, pl.Enum)),
    )


def _slices(scan: pl.LazyFrame, width: int, limits: Limits) -> Iterator[Batch]:
    size, start, unpacked = limits.block_bytes // 8 // width + 1, 0, 0.0
    while len(frame := scan.slice(start, size).collect()):
        check_unpacked(unpacked := unpacked + frame.estimated_size(), limits)
        cells = pl.DataFrame([_plain(column).alias(str(i)) for i, column in enumerate(frame)])
        yield Batch(cells, np.arange(start + 1, start + 1 + len(frame)), frame)
        start += len(frame)


def _plain(column: pl.Series) -> pl.Series:
    """The column as numbers or text."""
    kind = column.dtype
    if kind.is_integer() or kind == pl.Float64:
        return column
    if kind.is_float() or (isinstance(kind, pl.Decimal) and kind.scale):
        return column.cast(pl.String).cast(pl.Float64)  # by way of text, 0.1 stays 0.1
    if kind == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if kind.is_nested() or kind == pl.Binary:
        return pl.Series([v if v is None else str(v) for v in column.to_list()], dtype=pl.String)
    return column.cast(pl.String)
