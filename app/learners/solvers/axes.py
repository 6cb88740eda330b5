"""Where a curve or a surface has its points, and what counts as rough along them."""

import numpy as np

from app.model.arrays import NO_COLUMN, Floats, Matrix
from app.model.scorers.basis import Axis, Grid, Knots, Levels

_FEWEST_ROWS_OF_A_LEVEL = 20


def knots_of(matrix: Matrix, column: int, most: int) -> Knots:
    """Spread half by rows and half by distinct values, so that a column of mostly 0 gets some.

    The most extreme rows lie beyond the ends, where they can't bend the curve.
    """
    values = np.sort(matrix.dense[:, column])
    spared = max(1, len(values) // 2000)
    if len(values) > 20 and values[spared] < values[-1 - spared]:
        values = values.clip(values[spared], values[-1 - spared])
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) > most:
        reached = counts.cumsum() / len(values) + np.arange(len(distinct)) / len(distinct)
        places = np.searchsorted(reached, np.linspace(reached[0], reached[-1], most))
        distinct = distinct[np.unique(places.clip(max=len(distinct) - 1))]
    is_apart = np.diff(distinct, prepend=-np.inf) > 1e-9 * np.ptp(distinct)
    return Knots(column, distinct[is_apart])


def levels_of(matrix: Matrix, block: int, most: int, effects: Floats) -> Levels:
    """The commonest, in the order of their `effects`, which has one for each matrix column."""
    columns, counts = np.unique(matrix.codes[:, block], return_counts=True)
    kept = np.argsort(-counts, kind="stable")[: most - 1]
    kept = kept[(counts[kept] >= _FEWEST_ROWS_OF_A_LEVEL) & (columns[kept] != NO_COLUMN)]
    columns = columns[kept[1:] if len(kept) == len(columns) else kept]  # one stands for "other"
    return Levels(block, columns[np.argsort(effects[columns], kind="stable")])


def roughness(grid: Grid) -> list[Floats]:
    """Quadratic forms in the grid's values. Each gets a strength of its own."""
    if len(grid) == 1:
        axis = grid[0]
        assert isinstance(axis, Knots)
        return [_slopes(axis), *(_bends(axis) if axis.size > 2 else ())]
    first, second = map(_slopes, grid)
    return [
        np.kron(first, second),
        np.kron(first, np.eye(len(second))) / len(second),
        np.kron(np.eye(len(first)), second) / len(first),
    ]


def _slopes(axis: Axis) -> Floats:
    if isinstance(axis, Levels):
        return np.eye(axis.size) - 1 / axis.size
    steps = np.diff(np.eye(axis.size), axis=0)
    return np.asarray(steps.T @ steps * axis.size)


def _bends(axis: Knots) -> list[Floats]:
    """Against a line through the knots' ranks, and against one through their values."""
    steps, gaps = np.diff(np.eye(axis.size), axis=0), np.diff(axis.points)[:, None]
    by_value = np.diff(steps / gaps, axis=0) * np.minimum(gaps[1:], gaps[:-1])
    return [x.T @ x * axis.size**3 / 100 for x in (np.diff(steps, axis=0), by_value)]
