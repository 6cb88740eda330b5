"""Reads a whole column of cells under one spelling."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from app.model.arrays import Coded, Floats, Ints
from app.model.values import Spelling, number_text

LEADING_ZERO = r"^\s*0\d+\s*$"


class Reading(NamedTuple):
    values: Floats
    """NaN where missing or unreadable."""
    unreadable: Ints


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String)


def probe(cells: pl.Series) -> pl.Series:
    """A few hundred cells from all over the column."""
    present = cells.drop_nulls() if cells.has_nulls() else cells
    return present.gather_every(len(present) // 400 + 1)


def distinct_texts(cells: pl.Series) -> Coded:
    """The cells' distinct spellings, as they stand."""
    texts = as_text(cells).fill_null("")
    levels = probe(texts).unique(maintain_order=True)
    codes = texts.cast(pl.Enum(levels), strict=False)
    if codes.has_nulls():  # the probe missed some
        levels = pl.concat([levels, texts.filter(codes.is_null()).unique(maintain_order=True)])
        codes = texts.cast(pl.Enum(levels))
    return Coded(codes.to_physical().to_numpy(), levels.to_list())


def distinct_numbers(values: Floats) -> Coded:
    levels, codes = np.unique(values, return_inverse=True)
    return Coded(codes, ["" if np.isnan(level) else number_text(level) for level in levels])


def _read_each(cells: pl.Series, read: Callable[[str], float | None]) -> Reading:
    codes, texts = distinct_texts(cells)
    results = [read(text) for text in texts]
    failed = np.array([result is None for result in results], bool)
    return Reading(np.array(results, np.float64)[codes], np.flatnonzero(failed[codes]))


def read_dates(cells: pl.Series, spelling: Spelling) -> Reading:
    return _read_each(cells, spelling.date)


def cast_plain(cells: pl.Series) -> Floats:
    """NaN for whatever isn't simply a number."""
    if cells.dtype == pl.String and cells[:100].str.contains("^ | $").any():
        cells = cells.str.strip_chars(" ")
    return cells.cast(pl.Float64, strict=False).to_numpy()


def read_numbers(cells: pl.Series, spelling: Spelling) -> Reading:
    """Polars casts the plain numbers, and `Spelling.number` reads what is left."""
    plain = cells
    if cells.dtype == pl.String and spelling.decimal == ",":
        plain = cells.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    values = cast_plain(plain)
    unreadable = rest = np.flatnonzero(~np.isfinite(values))
    if len(rest):
        values = values.copy()
        values[rest], failed = _read_each(cells.gather(rest), spelling.number)
        unreadable = rest[failed]
    return Reading(without_listed(values, spelling), unreadable)


def without_listed(values: Floats, spelling: Spelling) -> Floats:
    listed = spelling.na_numbers
    return np.where(np.isin(values, listed), np.nan, values) if listed else values
