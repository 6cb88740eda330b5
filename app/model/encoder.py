"""A fitted encoder: rows as read, to the matrix that the weights expect.

The matrix's columns are the numbers and dates (scaled), then blocks of 0/1 columns: one block for
each was-missing flag, each date's month and weekday, and each category.
"""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from app.model.arrays import NO_COLUMN, Coded, Floats, Inputs, Ints, Mask, Matrix, Part
from app.model.dates import MONTHS, WEEKDAYS, calendar_parts
from app.model.values import Spelling, level_key

FeatureType = Literal["number", "category", "date"]
LARGEST_NUMBER = 1e100
"""Sums of squares overflow not far above this."""
_SEEN, _UNSEEN, _BLANK = range(3)
_NOTED = (_BLANK, "imputed"), (_UNSEEN, "unseen_category")


@dataclass(frozen=True)
class Feature:
    name: str
    type: FeatureType
    spelling: Spelling
    typical: float | str
    """The training median, or the commonest level."""
    fill: float = 0.0
    shift: float = 0.0
    scale: float = 1.0
    largest: float = LARGEST_NUMBER
    """Lower for percentages, where 12 sent for 12% would silently be 1200%."""
    flag_missing: bool = False
    months: list[int] = field(default_factory=list)
    weekdays: list[int] = field(default_factory=list)
    levels: list[str] = field(default_factory=list)
    """Levels with a column of their own."""
    baseline: str | None = None
    pooled: list[str] = field(default_factory=list)
    """Rare levels, which share one column with unseen ones."""

    @property
    def range_hint(self) -> str:
        hint = " (this column holds percentages, and 12% is 0.12)" * self.spelling.percent
        return f"a number within ±{self.largest:g}{hint}"

    @cached_property
    def terms(self) -> list[str]:
        """The names of this feature's 0/1 columns."""
        values = [level or "(blank)" for level in self.levels] + ["(other)"] * bool(self.pooled)
        return [
            *[f"{self.name}=(missing)"] * self.flag_missing,
            *(f"{self.name}.month={MONTHS[month]}" for month in self.months),
            *(f"{self.name}.weekday={WEEKDAYS[day]}" for day in self.weekdays),
            *(f"{self.name}={value}" for value in values),
        ]


class Note(NamedTuple):
    """The cells of one column that were not used as given."""

    code: str
    column: str
    rows: Mask


class _Levels:
    """Finds the matrix column of each spelling of a category."""

    def __init__(self, feature: Feature, start: int) -> None:
        self.na_keys = feature.spelling.na_keys
        self.other = start + len(feature.levels) if feature.pooled else NO_COLUMN
        self.by_text = dict.fromkeys(feature.pooled, self.other)
        self.by_text |= {level: start + i for i, level in enumerate(feature.levels)}
        if feature.baseline is not None:
            self.by_text[feature.baseline] = NO_COLUMN
        self.by_key = {level_key(level): column for level, column in self.by_text.items()}
        self.blank = self.by_text.get("", self.by_text[str(feature.typical)])

    def find(self, text: str) -> tuple[int, int]:
        if text and text in self.by_text:
            return self.by_text[text], _SEEN
        key = level_key(text)
        if not key or key in self.na_keys:
            return self.blank, _BLANK
        return (self.by_key[key], _SEEN) if key in self.by_key else (self.other, _UNSEEN)

    def encode(self, column: Coded) -> tuple[Ints, Ints | None]:
        """Each row's matrix column; and its state, unless all were seen."""
        found = [self.find(text) for text in column.levels]
        columns, states = [place for place, _ in found], [state for _, state in found]
        by_row = np.array(columns, np.int32).take(column.codes)
        return by_row, np.array(states, np.int8).take(column.codes) if any(states) else None


class Encoder:
    def __init__(self, features: list[Feature]) -> None:
        self.features = features
        self.numbers = [feature for feature in features if feature.type != "category"]
        self.categories = [feature for feature in features if feature.type == "category"]
        # Each is one row, as numpy is quickest on equal shapes and most requests are one row.
        self.fill, self.shift, self.scale = (
            np.array([[getattr(feature, part) for feature in self.numbers]], np.float64)
            for part in ("fill", "shift", "scale")
        )
        self.terms = [feature.name for feature in self.numbers]
        self.owners = list(self.terms)
        """The feature that each matrix column comes from."""
        self._start = {}
        for feature in self.numbers + self.categories:
            self._start[feature.name] = len(self.terms)
            self.terms += feature.terms
            self.owners += [feature.name] * len(feature.terms)
        self.width = len(self.terms)
        self._levels = [_Levels(f, self._start[f.name]) for f in self.categories]
        self._flagged = [(i, f) for i, f in enumerate(self.numbers) if f.flag_missing]
        self._dated = [(i, f) for i, f in enumerate(self.numbers) if f.type == "date"]

    @cached_property
    def parts(self) -> dict[str, Part]:
        parts = {feature.name: Part() for feature in self.features}
        for column, owner in enumerate(self.owners):
            parts[owner].columns.append(column)
        for column, feature in enumerate(self.numbers):
            parts[feature.name].dense.append(column)
        coded = [f for _, f in self._flagged] + [f for _, f in self._dated for _ in range(2)]
        for block, feature in enumerate(coded + self.categories):
            parts[feature.name].blocks.append(block)
        return parts

    def owners_of(self, columns: list[int]) -> list[str]:
        return list(dict.fromkeys(self.owners[column] for column in columns))

    def transform(self, inputs: Inputs) -> tuple[Matrix, list[Note]]:
        """Encode `inputs`. Its numbers are overwritten, since a copy would double the memory."""
        dense, notes = inputs.numbers, []
        missing = np.isnan(dense)
        if np.count_nonzero(missing):
            np.copyto(dense, self.fill, where=missing)
            gaps = np.flatnonzero(missing.any(axis=0))
            notes += [Note("imputed", self.numbers[i].name, missing[:, i]) for i in gaps]
        blocks = [np.where(missing[:, i], self._start[f.name], NO_COLUMN) for i, f in self._flagged]
        for i, feature in self._dated:
            blocks += self._calendar_blocks(feature, dense[:, i])
        for i, column in enumerate(inputs.categories):
            columns, states = self._levels[i].encode(column)
            blocks.append(columns)
            if states is not None:
                name = self.categories[i].name
                notes += [Note(code, name, states == s) for s, code in _NOTED if s in states]
        dense -= self.shift
        dense /= self.scale
        codes = np.array(blocks, np.int32).T if blocks else np.empty((len(dense), 0), np.int32)
        return Matrix(dense, codes, self.width), notes

    def _calendar_blocks(self, feature: Feature, days: Floats) -> list[Ints]:
        start, blocks = self._start[feature.name] + feature.flag_missing, []
        for kept, part in zip(
            (feature.months, feature.weekdays), calendar_parts(days), strict=True
        ):
            columns = np.full(12, NO_COLUMN)
            columns[kept] = np.arange(start, start + len(kept))
            blocks.append(columns[part])
            start += len(kept)
        return blocks

    def to_data(self) -> list[dict[str, Any]]:
        return [asdict(feature) for feature in self.features]

    @classmethod
    def from_data(cls, data: list[dict[str, Any]]) -> "Encoder":
        return cls([Feature(**{**f, "spelling": Spelling(**f["spelling"])}) for f in data])
