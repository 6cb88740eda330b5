"""Curves and surfaces over a matrix, as values on grids that are joined by straight lines."""

import math
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

from app.model.arrays import Floats, Ints, Matrix


class Knots(NamedTuple):
    """An axis along a dense column. It is flat beyond its ends."""

    column: int
    points: Floats

    @property
    def size(self) -> int:
        return len(self.points)


class Levels(NamedTuple):
    """An axis along a column of codes: first all other levels, then those of `columns`."""

    block: int
    columns: Ints

    @property
    def size(self) -> int:
        return len(self.columns) + 1


Axis = Knots | Levels
Grid = tuple[Axis, ...]
"""One axis or two."""


def size_of(grid: Grid) -> int:
    return math.prod(axis.size for axis in grid)


class Basis:
    """Which points of the grids a row lies between, in the same few steps for any number of grids.

    The points are numbered through all grids in order, each with its last axis fastest.
    """

    def __init__(self, grids: list[Grid], width: int) -> None:
        self.starts = list(accumulate(map(size_of, grids), initial=0))
        """Each grid's first point, and then the number of points."""
        axes = [axis for grid in grids for axis in grid]
        knots = [axis for axis in axes if isinstance(axis, Knots)]
        levels = [axis for axis in axes if isinstance(axis, Levels)]
        self._compile_knots(knots)
        self._blocks = np.array([axis.block for axis in levels], np.intp)
        places = np.zeros((len(levels), width + 1), np.int32)  # the last is for NO_COLUMN
        for own, (_, columns) in zip(places, levels, strict=True):
            own[columns] = 1 + np.arange(len(columns))
        self._level_places, self._each_level_axis = places, np.arange(len(levels))[:, None]
        # A side is a row of the tables in `at`: below a number, above it, a level, or nothing.
        next_knots, next_levels = iter(range(len(knots))), iter(range(len(levels)))
        corners: list[tuple[int, int, int, int]] = []
        nothing = 2 * len(knots) + len(levels)
        self.first_corners: list[int] = []
        """Of each grid. A row has a corner for each point around it."""
        for grid, start in zip(grids, self.starts, strict=False):
            sides = []
            for axis in grid:
                if isinstance(axis, Knots):
                    below = next(next_knots)
                    sides.append([below, below + len(knots)])
                else:
                    sides.append([2 * len(knots) + next(next_levels)])
            self.first_corners.append(len(corners))
            pairs = product(*sides) if len(grid) == 2 else product([nothing], *sides)
            corners += [(first, second, start, grid[-1].size) for first, second in pairs]
        self.corner_count = len(corners)
        table = np.array(corners, np.int32).reshape(-1, 4).T.copy()
        self._first, self._second, self._start, self._stride = *table[:2], *table[2:, :, None]

    def _compile_knots(self, knots: list[Knots]) -> None:
        """Lays the axes end to end on one line, so that one search places all of a row."""
        self._columns = np.array([axis.column for axis in knots], np.intp)
        ends = np.array([axis.points[[0, -1]] for axis in knots]).reshape(-1, 2)
        self._low, self._high = ends[:, :1].copy(), ends[:, 1:].copy()
        self._stretch = 1 / (self._high - self._low)
        self._shift = 2.0 * np.arange(len(knots))[:, None] - self._low * self._stretch
        self._last = np.array([axis.size - 2 for axis in knots], np.int32)[:, None]
        on_line = [a.points * self._stretch[i] + self._shift[i] for i, a in enumerate(knots)]
        self._line = np.concatenate([[-1.0], *on_line])
        self._places = np.concatenate([[0.0], *(np.arange(axis.size) for axis in knots)])

    def at(self, matrix: Matrix) -> tuple[Ints, Floats]:
        """The points around each row, and their weights. Both are [corner, row]."""
        values = np.minimum(np.maximum(matrix.dense.T[self._columns], self._low), self._high)
        along = np.interp(values * self._stretch + self._shift, self._line, self._places)
        below = np.minimum(along.astype(np.int32), self._last)
        along -= below
        levels = self._level_places[self._each_level_axis, matrix.codes.T[self._blocks]]
        places = np.concatenate([below, below + 1, levels, np.zeros((1, len(matrix)), np.int32)])
        weights = np.concatenate([1 - along, along, np.ones((len(levels) + 1, len(matrix)))])
        points = places.take(self._first, axis=0) * self._stride
        points += places.take(self._second, axis=0)
        points += self._start
        return points, weights.take(self._first, axis=0) * weights.take(self._second, axis=0)
