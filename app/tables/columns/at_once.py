"""The usual spellings of numbers and timestamps, which Polars reads many times faster than a field.

Each gives NaN for any other text, and leaves that to the field.
"""

import numpy as np
import polars as pl

from app.model.arrays import Floats, Ints
from app.model.dates import TIME
from app.model.timestamps import Timestamps

_CURRENCY = "[$€£]"
_FEWEST = 200
"""Fewer cells are sooner read one by one."""


def cast_plain(texts: pl.Series, decimal: str = ".") -> Floats:
    """Simply numbers, with this decimal mark."""
    if decimal == ",":
        texts = texts.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    values = texts.cast(pl.Float64, strict=False)
    if values.null_count() > texts.null_count():
        rows = (values.is_null() & texts.is_not_null()).arg_true()
        values.scatter(rows, texts.gather(rows).str.strip_chars(" ").cast(pl.Float64, strict=False))
    return values.to_numpy()


def cast_amounts(texts: pl.Series, decimal: str) -> Floats:
    """Also those with thousands marks or a currency sign, such as $1,234.50."""
    values = cast_plain(texts, decimal)
    if np.count_nonzero(is_left := np.isnan(values)) < texts.null_count() + _FEWEST:
        return values
    group = "," if decimal == "." else "."
    number = rf"([0-9]+|[1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+)([{decimal}][0-9]+)?"
    is_amount = texts.str.contains(rf"^-?({_CURRENCY}{number}|{number}( ?{_CURRENCY})?)$")
    rows = np.flatnonzero(is_left & is_amount.fill_null(False).to_numpy())
    digits = texts.gather(rows).str.replace_all(rf"[ {group}]|{_CURRENCY}", "")
    values = values.copy()
    values[rows] = cast_plain(digits, decimal)
    return values


def cut_timestamps(codes: Ints, texts: pl.Series) -> Timestamps | None:
    """Row i holds `texts[codes[i]]`. None if that would gain nothing."""
    if len(texts) < _FEWEST or not texts.str.contains(":", literal=True).any():
        return None
    parts = (
        texts.str.to_lowercase().str.extract_groups(rf"^(?P<day>[^:]*?\d){TIME}$").struct.unnest()
    )
    hour, minute, second = (
        pl.col(name).fill_null("0").cast(pl.Float64, strict=False)
        for name in ("hour", "minute", "second")
    )
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    day = pl.concat_str("day", pl.col("offset").fill_null(""), separator=":").fill_null(":")
    found = parts.select(
        day=day.cast(pl.Categorical(names := pl.Categories.random())),
        minutes=pl.when(hour < 24, minute < 60).then(60 * hour + minute),
        seconds=second,
    )
    days = [name.partition(":")[::2] for name in names.to_series()]
    if 4 * len(days) > len(texts):
        return None
    return Timestamps(codes, days, *(column.to_physical().to_numpy() for column in found))
