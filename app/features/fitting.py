"""Fits an encoder to training rows, and feeds it a table's rows."""

from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Literal

import numpy as np

from app.errors import Invalid, quoted
from app.model.arrays import Coded, Floats, Inputs, Ints, Matrix
from app.model.dates import calendar_parts
from app.model.encoder import LARGEST_NUMBER, Encoder, Feature
from app.tables.column import Column
from app.threads import parallel_map, take_columns

Scaling = Literal["standard", "minmax", "none"]
Missing = Literal["impute", "drop", "zero"]


@dataclass(frozen=True)
class Encoding:
    scaling: Scaling
    missing: Missing
    max_levels: int
    may_shift: bool
    drop_first_level: bool


def fit_encoder(columns: list[Column], rows: Ints, how: Encoding) -> tuple[Encoder, Inputs]:
    """The encoder, and the rows that it was fitted to."""
    inputs = gather(columns, rows)
    numbers, categories = iter(inputs.numbers.T), iter(inputs.categories)
    fits = [
        partial(_fit_number, column, next(numbers), how)
        if column.is_numeric
        else partial(_fit_category, column, next(categories), how)
        for column in columns
    ]
    features = parallel_map(call, fits, len(rows) * len(columns))
    return Encoder(features), inputs


def encode(encoder: Encoder, columns: list[Column], rows: Ints) -> Matrix:
    return encoder.transform(gather(columns, rows))[0]


def gather(columns: list[Column], rows: Ints) -> Inputs:
    numbers = take_columns([column.numbers for column in columns if column.is_numeric], rows)
    coded = [column.coded for column in columns if not column.is_numeric]
    return Inputs(numbers, [Coded(codes.take(rows), levels) for codes, levels in coded])


def _median(values: Floats) -> float:
    """One selection, where `np.median` makes three."""
    middle = len(values) // 2
    parted = np.partition(values, middle)
    return float(
        parted[middle] if len(values) % 2 else parted[middle] / 2 + parted[:middle].max() / 2
    )


def _fit_number(column: Column, values: Floats, how: Encoding) -> Feature:
    is_date = column.type == "date"
    missing = np.isnan(values)
    gaps = bool(missing.any())
    present = values[~missing] if gaps else values
    median = _median(present) if len(present) else 0.0
    fill = 0.0 if how.missing == "zero" and not is_date else median
    if gaps:
        values = np.where(missing, fill, values)
    low, high = float(values.min()), float(values.max())
    if max(-low, high) > LARGEST_NUMBER:
        detail = f"Column {quoted(column.name)} has a value beyond ±{LARGEST_NUMBER:g}."
        raise Invalid("value_too_large", f"{detail} Rescale it, or list it in na_values.")
    shift, scale = 0.0, 1.0
    if how.scaling == "minmax" or (how.scaling == "standard" and low == high):
        shift, scale = low, high - low
    elif how.scaling == "standard":
        shift, scale = float(values.mean()), float(values.std())
    months, weekdays = [], []
    if is_date:
        seen = (np.flatnonzero(np.bincount(part)).tolist() for part in calendar_parts(values))
        months, weekdays = (kept[how.drop_first_level :] if len(kept) > 1 else [] for kept in seen)
    return Feature(
        column.name,
        "date" if is_date else "number",
        column.spelling,
        typical=median,
        fill=fill,
        shift=shift if how.may_shift else 0.0,
        scale=scale or 1.0,
        largest=max(-5 * low, 5 * high, 1) if column.spelling.percent else LARGEST_NUMBER,
        flag_missing=gaps and how.missing == "impute",
        months=months,
        weekdays=weekdays,
    )


def _fit_category(column: Column, coded: Coded, how: Encoding) -> Feature:
    counts = np.bincount(coded.codes)
    by_count = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    levels, pooled = (
        [coded.levels[i] for i in np.sort(part)] for part in np.split(by_count, [how.max_levels])
    )
    return Feature(
        column.name,
        "category",
        column.spelling,
        typical=coded.levels[by_count[0]],
        levels=levels[how.drop_first_level :],
        baseline=levels[0] if how.drop_first_level else None,
        pooled=pooled,
    )
