"""The array shapes that pass between the packages."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Truth = NDArray[Any]
"""Numbers to predict, or class indexes."""
Label = bool | int | float | str
NO_COLUMN = -1


class Inputs(NamedTuple):
    """Rows as a signature has read them."""

    numbers: Floats
    """[row, number or date], with NaN for missing."""
    levels: Ints
    """[row, category] indexes into each field's levels, or BLANK or UNSEEN."""

    def take(self, rows: Ints) -> "Inputs":
        return Inputs(self.numbers[rows], self.levels[rows])


@dataclass
class Part:
    """Where a feature lies in the matrix."""

    columns: list[int] = field(default_factory=list)
    dense: list[int] = field(default_factory=list)
    """Those of them that are in `Matrix.dense`."""
    blocks: list[int] = field(default_factory=list)
    """Its columns of `Matrix.codes`."""


@dataclass(slots=True)
class Matrix:
    """An encoded table of `width` columns, whose 0/1 columns are never written out.

    `dense` is the first columns. Each entry of `codes` names one later column that is 1 in that
    row, or is NO_COLUMN.
    """

    dense: Floats
    codes: Ints
    width: int

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: slice | Ints) -> "Matrix":
        by_column = self.dense.flags.f_contiguous and not isinstance(rows, slice)
        dense = self.dense.T.take(np.asarray(rows), axis=1).T if by_column else self.dense[rows]
        return Matrix(dense, self.codes[rows], self.width)

    def __matmul__(self, weights: Floats) -> Floats:
        product: Floats = self.dense @ weights[: self.dense.shape[1]]
        if self.codes.shape[1]:
            padded = np.concatenate([weights, np.zeros((1, *weights.shape[1:]))])
            if self.codes.size * padded[0].size < 4096:
                product += padded[self.codes].sum(axis=1)
            else:
                for codes in self.codes.T:
                    product += padded.take(codes, axis=0)
        return product

    def share(self, part: Part, weights: Floats) -> Floats:
        """One part's share of `self @ weights`."""
        share = np.zeros((len(self.dense), weights.shape[1]))
        for column in part.dense:
            share += self.dense[:, column, None] * weights[column]
        for block in part.blocks if part.columns else ():
            codes = self.codes[:, block]
            share += np.where(codes[:, None] == NO_COLUMN, 0, weights.take(codes, axis=0))
        return share

    def column_means(self) -> Floats:
        means = np.zeros(self.width)
        for codes in self.codes.T:
            means += np.bincount(codes + 1, minlength=self.width + 1)[1:] / len(self)
        means[: self.dense.shape[1]] = np.ones(len(self)) @ self.dense / len(self)
        return means

    def expanded(self, dtype: type[np.floating[Any]] = np.float64) -> Floats:
        full = np.zeros((len(self), self.width + 1), dtype)
        full[:, : self.dense.shape[1]] = self.dense
        np.put_along_axis(full, self.codes, 1, axis=1)
        return full[:, :-1]
