"""Parquet and Arrow."""

import json
import os
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from app.errors import Invalid, quoted
from app.settings import Limits
from app.tables.formats.bounds import check_unpacked, check_width
from app.tables.formats.kinds import Kind
from app.tables.layout.names import own_names
from app.tables.options import ReadOptions
from app.tables.source import Batch, Detected, Size, Source, no_rows

# Without these, one column with a zone such as +05:30, or of SQL intervals, fails the whole file.
os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"
os.environ["POLARS_IMPORT_INTERVAL_AS_STRUCT"] = "1"
pl.Config.reload_env_vars()

_BYTES_PER_CELL = 8
_OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)")
_EPOCH = datetime(1970, 1, 1)
_PERIODS = {  # pandas's frequencies: the start of period 0, and Polars's unit for one period
    "Y-DEC": (_EPOCH, "y"),
    "A-DEC": (_EPOCH, "y"),
    "Q-DEC": (_EPOCH, "q"),
    "M": (_EPOCH, "mo"),
    "W-SUN": (datetime(1969, 12, 22), "w"),
    "D": (_EPOCH, "d"),
    "h": (_EPOCH, "h"),
    "min": (_EPOCH, "m"),
    "s": (_EPOCH, "s"),
}


def read_columnar(path: Path, kind: Kind, options: ReadOptions, limits: Limits) -> Source:
    if kind == "parquet":
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    elif kind == "arrow":
        scan = pl.scan_ipc(path, glob=False, hive_partitioning=False)
    else:
        scan = pl.read_ipc_stream(path).lazy()
    schema = scan.collect_schema()
    check_width(len(schema), limits)
    if not schema:
        raise no_rows()
    height = scan.select(pl.len()).collect().item()
    check_unpacked(height * len(schema) * _BYTES_PER_CELL, limits)
    names, findings = own_names(schema.names(), options)
    columns, categorical, unreadable = [], set(), {}
    for place, (name, (own, dtype)) in enumerate(zip(names, schema.items(), strict=True)):
        column = pl.nth(place)
        if dtype in (pl.Categorical, pl.Enum):
            categorical.add(name)
        elif not _is_readable(scan.select(column), dtype):
            unreadable[name] = _unreadable(name, dtype)
            column = pl.repeat(None, pl.len(), dtype=pl.String)
        columns.append(column.alias(own))
    if unreadable:
        scan = scan.select(columns)
    return Source(
        names,
        lambda: _slices(scan, len(names), limits),
        Detected(format="parquet" if kind == "parquet" else "arrow"),
        findings,
        Size.of(height, len(names), path.stat().st_size),
        unit="row",
        durations={place for place, dtype in enumerate(schema.dtypes()) if dtype == pl.Duration},
        categorical=frozenset(categorical),
        unreadable=unreadable,
    )


def _is_readable(column: pl.LazyFrame, dtype: pl.DataType) -> bool:
    """Tries the first cell of a type that has kinds which Polars or `_plain` doesn't know."""
    if dtype.is_nested() or isinstance(dtype, pl.BaseExtension | pl.Decimal | pl.Datetime):
        try:
            _plain(column.head(1).collect().to_series())
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, KeyError):
            return False
    return True


def _unreadable(name: str, dtype: pl.DataType) -> Invalid:
    detail = f"Column {quoted(name)} has a type that can't be read: {str(dtype)[:100]}."
    return Invalid("unreadable_column", f"{detail} Save it as text or numbers, or exclude it.")


def _slices(scan: pl.LazyFrame, width: int, limits: Limits) -> Iterator[Batch]:
    size = limits.block_bytes // (width * _BYTES_PER_CELL) + 1
    start, unpacked = 0, 0.0
    while len(stored := scan.slice(start, size).collect()):
        unpacked += stored.estimated_size()
        check_unpacked(unpacked, limits)
        cells = pl.DataFrame([_plain(column).alias(str(i)) for i, column in enumerate(stored)])
        yield Batch(cells, start + 1 + np.arange(len(stored)), stored)
        start += len(stored)


def _plain(column: pl.Series) -> pl.Series:
    """The column as integers, doubles or text."""
    dtype = column.dtype
    if isinstance(dtype, pl.BaseExtension):
        return _plain(_from_extension(column.ext.storage(), dtype))
    if dtype.is_integer() or dtype == pl.Float64:
        return column
    if dtype.is_float() or (isinstance(dtype, pl.Decimal) and dtype.scale):
        return column.cast(pl.String).cast(pl.Float64)  # by way of text, 0.1 stays 0.1
    if dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if isinstance(dtype, pl.Datetime) and (offset := _OFFSET.fullmatch(dtype.time_zone or "")):
        sign, hours, minutes = offset.groups()
        shift = timedelta(hours=int(sign + hours), minutes=int(sign + minutes))
        clock = column.to_physical().cast(pl.Datetime(dtype.time_unit)) + shift
        return clock.cast(pl.String) + f"{sign}{hours}:{minutes}"
    if dtype.is_nested() or dtype == pl.Binary:
        return pl.Series([_text(value) for value in column.to_list()], dtype=pl.String)
    return column.cast(pl.String)


def _from_extension(storage: pl.Series, dtype: pl.BaseExtension) -> pl.Series:
    """A pandas period as the time that it starts, and an interval as pandas shows it."""
    if dtype.ext_name() == "pandas.period":
        origin, unit = _PERIODS[json.loads(dtype.ext_metadata() or "{}")["freq"]]
        offsets = pl.lit(storage.cast(pl.String) + unit)
        return pl.select(pl.lit(origin).dt.offset_by(offsets)).to_series()
    if dtype.ext_name() == "pandas.interval":
        closed = json.loads(dtype.ext_metadata() or "{}")["closed"]
        form = {"right": "({}, {}]", "left": "[{}, {})", "both": "[{}, {}]", "neither": "({}, {})"}
        return storage.struct.unnest().select(pl.format(form[closed], "left", "right")).to_series()
    return storage


def _text(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if value is None else str(value)
