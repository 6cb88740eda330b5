"""The array shapes that pass between the packages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Truth = NDArray[Any]
"""Numbers to predict, or class indexes."""
Label = bool | int | float | str
Texts = NDArray[np.object_]
NO_COLUMN = -1
MANY_WORDS = 500
"""More are too many for a solver that works on all pairs of columns."""


def fractions(values: Floats) -> Mask:
    """NaN is none. `% 1` would take twenty times as long."""
    return np.asarray(np.floor(values) < values)


def distinct(values: Truth) -> Truth:
    """In order. On many whole numbers, `np.unique` takes ten times as long."""
    return np.unique_counts(values).values


@contextmanager
def row_by_row() -> Iterator[None]:
    """Else numpy first copies a broadcast value out to 8,192 cells, which triples a comparison."""
    with np.errstate():  # which restores the size
        np.setbufsize(512)
        yield


def columns_at(values: NDArray[Any], places: Ints) -> NDArray[Any]:
    """`take` starts four times sooner, but copies a matrix that is stored by column."""
    return values.take(places, axis=1) if len(values) == 1 else values[:, places]


def with_no_column(weights: Floats) -> Floats:
    """With a last row of 0, which is the one that NO_COLUMN picks."""
    return np.concatenate([weights, np.zeros((1, *weights.shape[1:]))])


class Inputs(NamedTuple):
    """Rows as a signature has read them."""

    numbers: Floats
    """[row, number, date, time or duration], with NaN for missing."""
    levels: Ints
    """[row, category] indexes into each field's levels, or BLANK or UNSEEN."""
    texts: Texts = np.empty((0, 0), object)
    """[row, text]. Without text columns, it needn't have rows."""

    @classmethod
    def joined(cls, parts: Iterable["Inputs"]) -> "Inputs":
        numbers, levels, texts = zip(*parts, strict=True)
        all_texts = np.concatenate(texts) if texts[0].shape[1] else texts[0]
        return cls(np.concatenate(numbers), np.concatenate(levels), all_texts)

    def take(self, rows: Ints) -> "Inputs":
        texts = self.texts[rows] if self.texts.shape[1] else self.texts
        return Inputs(self.numbers[rows], self.levels[rows], texts)


@dataclass
class Part:
    """Where a feature lies in the matrix."""

    columns: list[int] = field(default_factory=list)
    dense: list[int] = field(default_factory=list)
    """Those of them that are in `Matrix.dense`."""
    blocks: list[int] = field(default_factory=list)
    """Its columns of `Matrix.codes`."""
    words: range = range(0)
    """Those of its columns that are in `Matrix.words`."""


@dataclass(slots=True)
class WordColumns:
    """A matrix's columns from `first` on, as compressed sparse rows.

    Row i has the `values` from `starts[i]` to `starts[i + 1]`, each in its one of `columns`.
    """

    first: int
    starts: Ints
    columns: Ints
    values: Floats

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def rows(self) -> Ints:
        """The row of each value."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def __getitem__(self, rows: slice | Ints) -> "WordColumns":
        begins = self.starts[:-1][rows]
        sizes = self.starts[1:][rows] - begins
        starts = np.append(0, np.cumsum(sizes))
        places = np.repeat(begins - starts[:-1], sizes) + np.arange(starts[-1])
        return WordColumns(self.first, starts, self.columns[places], self.values[places])

    def __matmul__(self, weights: Floats) -> Floats:
        """`weights` has a row for every column of the matrix."""
        rows, by_output = self.rows, weights.reshape(len(weights), -1).T
        product = np.empty((len(self), len(by_output)))
        for output, own in enumerate(by_output):
            product[:, output] = np.bincount(rows, self.values * own[self.columns], len(self))
        return product.reshape(len(self), *weights.shape[1:])

    @classmethod
    def stacked(cls, parts: list["WordColumns"]) -> "WordColumns":
        return cls(
            first=parts[0].first,
            starts=np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)])),
            columns=np.concatenate([part.columns for part in parts]),
            values=np.concatenate([part.values for part in parts]),
        )

    def only(self, kept: Mask) -> "WordColumns":
        """Without the values that are not `kept`."""
        starts = np.append(0, np.cumsum(kept))[self.starts]
        return WordColumns(self.first, starts, self.columns[kept], self.values[kept])

    def within(self, columns: range) -> "WordColumns":
        return self.only((self.columns >= columns.start) & (self.columns < columns.stop))


@dataclass(slots=True)
class Matrix:
    """An encoded table of `width` columns, whose 0/1 columns are never written out.

    `dense` is the first columns. Each entry of `codes` names one later column that is 1 in that
    row, or is NO_COLUMN. `words` is the last columns.
    """

    dense: Floats
    codes: Ints
    width: int
    words: WordColumns | None = None
    offset: Floats | None = None
    """Each row's log exposure. It is no column: a scorer ignores it, and its caller adds it."""

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: slice | Ints) -> "Matrix":
        by_column = self.dense.flags.f_contiguous and not isinstance(rows, slice)
        dense = self.dense.T.take(np.asarray(rows), axis=1).T if by_column else self.dense[rows]
        words = None if self.words is None else self.words[rows]
        offset = None if self.offset is None else self.offset[rows]
        return Matrix(dense, self.codes[rows], self.width, words, offset)

    @property
    def has_many_words(self) -> bool:
        return self.words is not None and self.width - self.words.first > MANY_WORDS

    def only(self, kept: Ints) -> "Matrix":
        """With these of its columns, in order."""
        renumber = np.full(self.width + 1, NO_COLUMN, np.int32)
        renumber[kept] = np.arange(len(kept))
        dense = self.dense[:, kept[kept < self.dense.shape[1]]]
        if (words := self.words) is not None:
            words = words.only(renumber[words.columns] >= 0)
            first = int(np.searchsorted(kept, words.first))
            words = replace(words, first=first, columns=renumber[words.columns])
        return Matrix(dense, renumber[self.codes], len(kept), words, self.offset)

    def blocks(self, rows: int) -> Iterator["Matrix"]:
        return (self[start : start + rows] for start in range(0, len(self), rows))

    def with_offset(self, scores: Floats) -> Floats:
        """From a scorer's [row, output] scores to those that the family's link takes."""
        return scores if self.offset is None else scores + self.offset[:, None]

    def __matmul__(self, weights: Floats) -> Floats:
        """`weights` may be `with_no_column` already."""
        multiply = np.ndarray.dot if len(self.dense) == 1 else np.matmul  # `dot` starts sooner
        product: Floats = multiply(self.dense, weights[: self.dense.shape[1]])
        if self.codes.shape[1]:
            padded = weights if len(weights) > self.width else with_no_column(weights)
            if self.codes.shape[1] * product.size < 4096:
                product += np.add.reduce(padded.take(self.codes, axis=0), axis=1)
            else:
                for codes in self.codes.T:
                    product += padded.take(codes, axis=0)
        if self.words is not None:
            product += self.words @ weights
        return product

    def share(self, part: Part, weights: Floats) -> Floats:
        """One part's share of `self @ weights`."""
        share = np.zeros((len(self.dense), weights.shape[1]))
        for column in part.dense:
            share += self.dense[:, column, None] * weights[column]
        for block in part.blocks if part.columns else ():
            codes = self.codes[:, block]
            share += np.where(codes[:, None] == NO_COLUMN, 0, weights.take(codes, axis=0))
        if part.words and self.words is not None:
            share += self.words.within(part.words) @ weights
        return share

    def column_means(self, row_weights: Floats | None = None) -> Floats:
        weights = np.ones(len(self)) if row_weights is None else row_weights
        means, total = np.zeros(self.width), weights.sum()
        for codes in self.codes.T:
            means += np.bincount(codes + 1, row_weights, self.width + 1)[1:] / total
        if (words := self.words) is not None:
            values = words.values * weights[words.rows]
            means += np.bincount(words.columns, values, self.width) / total
        means[: self.dense.shape[1]] = weights @ self.dense / total
        return means

    def expanded(self, dtype: type[np.floating[Any]] = np.float64) -> Floats:
        full = np.zeros((len(self), self.width + 1), dtype)
        full[:, : self.dense.shape[1]] = self.dense
        np.put_along_axis(full, self.codes, 1, axis=1)
        if self.words is not None:
            full[self.words.rows, self.words.columns] = self.words.values
        return full[:, :-1]
