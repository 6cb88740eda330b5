"""A file's column, with the field that reads it."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.errors import Finding, Invalid
from app.model.arrays import Ints, Mask
from app.model.fields import (
    BLANK,
    BadCell,
    CategoryField,
    CodeField,
    DateField,
    Field,
    NumberField,
    Reading,
    TextField,
)
from app.model.values import PADDING, shown, truth_values
from app.results.datasets import ColumnType
from app.tables.columns.cells import NumberCells, TextCells
from app.tables.columns.names import named_as_id
from app.tables.columns.places import are_places

_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_LIKE_BLANK = ("na", "nan", "null", "<na>", "\\n")


@dataclass(eq=False)
class Column:
    field: Field
    """A category has its levels only after `with_levels`, since an unused one needs none."""
    cells: NumberCells | TextCells
    is_free_text: bool = False
    is_declared: bool = False
    """Whether the user gave its type."""
    problem: Invalid | None = None
    """Why it can't be used. Only a request that needs this column fails."""
    caveat: Finding | None = None
    """What to know if it is used."""
    merged: tuple[str, ...] = ()
    """Some spellings that count as one level."""

    @classmethod
    def of_values(cls, field: Field, values: NDArray[Any]) -> "Column":
        """Of rows that have been read before, and whose cells are gone."""
        column = cls(field, NumberCells(values))
        column.reading = Reading(values, np.empty(0, np.intp))
        return column

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def type(self) -> ColumnType:
        return "text" if self.is_free_text else self.field.kind

    @property
    def is_numeric(self) -> bool:
        return self.field.dtype is np.float64

    @property
    def _is_unlisted(self) -> bool:
        """Free text or ids, whose values have not been listed as levels."""
        field = self.field
        if isinstance(field, CategoryField):
            return not (field.levels or field.decimal)
        return isinstance(field, TextField)

    @cached_property
    def reading(self) -> Reading:
        return self.field.read_column(self.cells)

    @property
    def values(self) -> NDArray[Any]:
        return self.reading.values

    @cached_property
    def has_other_date_order(self) -> bool:
        """Whether some cell that can't be read is a date with its day and month swapped."""
        if not isinstance(self.field, DateField):
            return False
        _, bad_cells = self.cells.distinct(self.reading.bad_rows)
        return any(map(self.field.fits_another_order, bad_cells))

    @cached_property
    def missing(self) -> Mask:
        missing: Mask
        if self._is_unlisted and isinstance(self.cells, TextCells):  # too many to read one by one
            texts = self.cells.texts.str.strip_chars(PADDING)
            missing = texts.is_in(["", *self.field.na_values]).to_numpy()[self.cells.codes]
        else:
            missing = np.isnan(self.values) if self.is_numeric else self.values == BLANK
        return missing

    def with_levels(self) -> "Column":
        """As a category. Its levels are in sort order, each in its commonest spelling."""
        field = self.field
        if not isinstance(field, CategoryField):
            decimal = field.decimal if isinstance(field, NumberField) else None
            field = CategoryField(name=field.name, na_values=field.na_values, decimal=decimal)
        spellings = _spellings_by_level(field, self.cells)
        merged = min((sorted(seen) for seen in spellings if len(seen) > 1), default=[])
        field = replace(field, levels=tuple(sorted(map(_commonest, spellings), key=_sort_key)))
        if not (isinstance(field, CodeField) or are_places([x for x in field.levels if x != "NA"])):
            field = replace(field, like_blank=_LIKE_BLANK)
        return replace(self, field=field, is_free_text=False, merged=tuple(merged))

    def as_text(self) -> "Column":
        return replace(self, field=TextField(name=self.name, na_values=self.field.na_values))

    def as_group(self) -> "Column":
        """Read so as to tell entities apart, whose ids can differ in case alone."""
        field = self.field
        is_words = isinstance(field, CategoryField) and field.decimal is None
        is_id = self.is_free_text or named_as_id(self.name)
        if isinstance(self.cells, TextCells) and (self.problem or (is_words and is_id)):
            return Column(CodeField(name=field.name, na_values=field.na_values), self.cells)
        if isinstance(field, CategoryField):
            return Column(replace(field, levels=()), self.cells)
        return self

    @cached_property
    def groups(self) -> Ints:
        """A number for each distinct value, in sort order. Each missing value has its own."""
        column = self
        if self.is_numeric:
            codes = np.unique(self.values, return_inverse=True)[1]
        elif isinstance(self.field, CodeField) and isinstance(self.cells, TextCells):
            ranks = self.cells.texts.str.strip_chars(PADDING).rank("dense").cast(pl.Int64)
            codes = ranks.to_numpy()[self.cells.codes] - 1
        else:
            column = self if getattr(self.field, "levels", None) else self.with_levels()
            codes = column.values.astype(np.intp)
        codes[column.missing] = len(codes) + np.arange(column.missing.sum())
        return codes


def _spellings_by_level(
    field: CategoryField, cells: NumberCells | TextCells
) -> list[dict[str, int]]:
    """How many cells have each."""
    by_key: dict[str, dict[str, int]] = defaultdict(dict)
    for cell, count in zip(cells.distinct()[1], cells.counts.tolist(), strict=True):
        try:
            key = field.key(cell)
        except BadCell:  # an infinity, which the column's problem names
            continue
        if key:
            seen, spelling = by_key[key], key if field.decimal else shown(str(cell))
            seen[spelling] = seen.get(spelling, 0) + count
    truth = {} if isinstance(field, CodeField) else truth_values(set(by_key))
    by_meaning: dict[object, dict[str, int]] = defaultdict(dict)
    for key, spellings in by_key.items():
        by_meaning[truth.get(key, key)] |= spellings
    return list(by_meaning.values())


def _commonest(counts: dict[str, int]) -> str:
    return min(counts, key=lambda text: (-counts[text], text)) if len(counts) > 1 else min(counts)


def _sort_key(level: str) -> tuple[int, float, str]:
    return (0, float(level), level) if _PLAIN_NUMBER.fullmatch(level) else (1, 0, level)
