"""Counts the values of many columns in bins. Comparing is quicker than sorting, or searching."""

import math
from collections.abc import Sequence

import numpy as np

from app.model.arrays import Floats, Ints, row_by_row

_BLOCK_ROWS = 8 * 255
"""Eight flags are added as one word, in which each has a byte."""
_BLOCK_CELLS = 2**19
_ONES = np.ones(8)


class Binner:
    def __init__(self, edges: Sequence[Floats]) -> None:
        """Each column's, in order. A bin includes its upper edge."""
        self._bins = [len(own) + 1 for own in edges]
        self._ends = np.full((len(edges), max(self._bins, default=1), 1), np.inf)
        for ends, own in zip(self._ends, edges, strict=True):
            ends[: len(own), 0] = own

    def count(self, numbers: Floats) -> list[Ints]:
        """Of [row, column]. Each column's last count is of its missing values."""
        reached = np.zeros((len(self._ends), self._ends.shape[1] + 2), np.intp)
        with row_by_row():
            for start in range(0, len(numbers), _BLOCK_ROWS):
                reached[:, 1:-1] += self._within(numbers[start : start + _BLOCK_ROWS])
        reached[:, -1] = len(numbers)
        counts = reached[:, 1:] - reached[:, :-1]
        counts[np.arange(len(counts)), self._bins] = counts[:, -1]
        return [own[: bins + 1] for own, bins in zip(counts, self._bins, strict=True)]

    def _within(self, numbers: Floats) -> Ints:
        """[column, end]"""
        rows = len(numbers)
        values = np.empty((len(self._ends), 1, 8 * math.ceil(rows / 8)))
        values[:, 0, :rows], values[:, 0, rows:] = numbers.T, np.nan
        words = np.empty(self._ends.shape, np.uint64)
        step = _BLOCK_CELLS // (self._ends.shape[1] * rows) + 1
        for some in (slice(start, start + step) for start in range(0, len(values), step)):
            flags = values[some] <= self._ends[some]
            np.add.reduce(flags.view(np.uint64), axis=2, keepdims=True, out=words[some])
        return np.asarray(words.view(np.uint8) @ _ONES, np.intp)
