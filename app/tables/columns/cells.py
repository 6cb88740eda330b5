"""A file's column as it came, in the two forms that fields can read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from app.model.arrays import Floats, Ints, Mask, Truth
from app.model.timestamps import Timestamps
from app.tables.columns.at_once import cast_amounts, cut_timestamps

_FEW_TEXTS, _SHORT_TEXT = 100, 60


@dataclass(frozen=True, eq=False)
class NumberCells:
    values: Floats
    has_points: bool = False
    """Whether they were text that proved a decimal point."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def identities(self) -> Truth:
        """Equal for equal cells."""
        return self.values

    def __getitem__(self, row: int) -> object:
        return float(self.values[row])

    def take(self, rows: Ints) -> "NumberCells":
        return NumberCells(self.values[rows], self.has_points)

    def plain_numbers(self, decimal: str) -> Floats:
        return self.values

    def timestamps(self) -> None:
        return None

    def distinct(self, rows: Ints | None = None) -> tuple[Ints, list[float]]:
        return self._distinct if rows is None else NumberCells(self.values[rows]).distinct()

    @property
    def counts(self) -> Ints:
        return np.bincount(self._distinct[0])

    @cached_property
    def _distinct(self) -> tuple[Ints, list[float]]:
        numbers, codes = np.unique(self.values, return_inverse=True)
        return codes, numbers.tolist()


@dataclass(frozen=True, eq=False)
class TextCells:
    """Row i holds `texts[codes[i]]`. Types are inferred from `texts` and their `counts` alone."""

    codes: Ints
    texts: pl.Series

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def identities(self) -> Truth:
        return self.codes

    def __getitem__(self, row: int) -> object:
        return self.texts[int(self.codes[row])]

    def take(self, rows: Ints) -> "TextCells":
        if len(codes := self.codes[rows]) < len(self.texts):
            used, codes = np.unique(codes, return_inverse=True)
            return TextCells(codes, self.texts.gather(used))
        is_used = np.bincount(codes, minlength=len(self.texts)) > 0
        return TextCells(np.cumsum(is_used)[codes] - 1, self.texts.filter(is_used))

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.texts))

    def sieved(self, sieve: str) -> Mask:
        """The texts that pass. On a few plain ones, Python is done before Polars has begun."""
        if len(self.texts) < _FEW_TEXTS:
            texts = self.texts.to_list()
            if all(len(x) < _SHORT_TEXT and x.isascii() and x.isprintable() for x in texts):
                return np.array([bool(re.search(sieve, text)) for text in texts], bool)
        return self.texts.str.contains(sieve).to_numpy()

    def count(self, pattern: str) -> int:
        """How many cells match."""
        return int(self.counts[self.texts.str.contains(pattern).to_numpy()].sum())

    def first_row(self, pattern: str) -> int:
        return int(self.texts.str.contains(pattern).to_numpy()[self.codes].argmax())

    def plain_numbers(self, decimal: str) -> Floats:
        return cast_amounts(self.texts, decimal).take(self.codes)

    def timestamps(self) -> Timestamps | None:
        return cut_timestamps(self.codes, self.texts)

    def distinct(self, rows: Ints | None = None) -> tuple[Ints, list[str]]:
        own = self if rows is None else self.take(rows)
        return own.codes, own.texts.to_list()


class TextGatherer:
    """Numbers a column's distinct texts as its batches go by."""

    def __init__(self) -> None:
        self._texts = pl.Categories.random()
        self._batches: list[pl.Series] = []

    def add(self, cells: pl.Series) -> None:
        if cells.dtype.is_float():
            cells = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        texts = cells.cast(pl.String)
        texts = texts.fill_null("") if texts.has_nulls() else texts
        self._batches.append(texts.cast(pl.Categorical(self._texts)))

    def cells(self) -> TextCells:
        codes = pl.concat(self._batches).to_physical().to_numpy()
        return TextCells(codes, self._texts.to_series().rename(""))


def as_text_cells(cells: pl.Series) -> TextCells:
    gatherer = TextGatherer()
    gatherer.add(cells)
    return gatherer.cells()


def end_to_end(
    pieces: Sequence[NumberCells | TextCells], as_text: bool = False
) -> NumberCells | TextCells:
    numbers = [piece for piece in pieces if isinstance(piece, NumberCells)]
    if len(numbers) == len(pieces) and not as_text:
        values = np.concatenate([piece.values for piece in numbers])
        return NumberCells(values, any(piece.has_points for piece in numbers))
    texts = [x if isinstance(x, TextCells) else as_text_cells(pl.Series(x.values)) for x in pieces]
    common = as_text_cells(pl.concat([piece.texts for piece in texts]))
    renumbered = np.split(
        common.codes, np.cumsum([len(piece.texts) for piece in texts[:-1]], dtype=int)
    )
    codes = [new[piece.codes] for new, piece in zip(renumbered, texts, strict=True)]
    return TextCells(np.concatenate(codes), common.texts)


@dataclass(frozen=True)
class BatchCells:
    """One batch of a column whose field is known, so that its numbers needn't be sorted out."""

    series: pl.Series

    def plain_numbers(self, decimal: str) -> Floats:
        if self.series.dtype == pl.String:
            return cast_amounts(self.series, decimal)
        return self.series.cast(pl.Float64).to_numpy()

    @cached_property
    def _as_text(self) -> TextCells:
        return as_text_cells(self.series)

    def timestamps(self) -> Timestamps | None:
        return self._as_text.timestamps() if self.series.dtype == pl.String else None

    def distinct(self, rows: Ints | None = None) -> tuple[Ints, Sequence[object]]:
        series = self.series if rows is None else self.series.gather(rows)
        if series.dtype == pl.String:
            return (self._as_text if rows is None else as_text_cells(series)).distinct()
        distinct, codes = np.unique(series.drop_nulls().to_numpy(), return_inverse=True)
        by_row = np.full(len(series), len(distinct))
        by_row[series.is_not_null().to_numpy()] = codes
        return by_row, [*distinct.tolist(), None]
