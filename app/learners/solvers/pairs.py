"""Finds the pairs of columns whose joint effect a fit still misses."""

from itertools import combinations

import numpy as np

from app.learners.solvers.axes import knots_of, levels_of
from app.learners.solvers.smoothing import Smoother
from app.model.arrays import Floats, Ints, Matrix
from app.model.scorers.basis import Axis, Grid, Knots

_SIDE, _LONG_SIDE = 10, 24
"""The most points along a surface. Levels, such as hours, get the second in a narrow table."""
_MOST_AXES = 40
_SHORTLIST = 40
_PRIOR_ROWS = 5
_QUADRANTS_BY_CHANCE = 9
"""What the best four quadrants gain on noise, in dispersions."""
_TAKEN = 0.7
"""The share of a chosen pair's cell means that leaves the residuals, so its twins fall back."""


def choose_pairs(smoother: Smoother, most: int) -> list[Grid]:
    axes = _axes(smoother) if most else []
    if len(axes) < 2:
        return []
    bins = np.array([_bins(smoother.matrix, axis) for axis in axes])
    side = max(axis.size for axis in axes)
    slopes, curvatures = smoother.slopes_and_curvatures()
    prior = _PRIOR_ROWS * curvatures.mean()

    def by_row() -> Floats:
        """[3, output, row]: slopes, curvatures, and the slopes' variance by chance."""
        noise = curvatures * smoother.weights if smoother.family.has_classes else slopes**2
        return np.array([slopes, curvatures, noise])

    first, second = np.triu_indices(len(axes), 1)
    gains = _gains(_all_tables(bins, side, by_row()), prior)
    waiting = {(first[i], second[i]): gains[i] for i in np.argsort(-gains)[:_SHORTLIST]}
    chosen: list[Grid] = []
    while waiting and len(chosen) < most:
        del waiting[pair := max(waiting, key=waiting.__getitem__)]
        cells = bins[pair[0]] * side + bins[pair[1]]
        sums = _by_cell(cells, side, by_row())
        gain = _gains(sums.reshape(3, -1, 1, side, side), prior)[0]
        if 0 < gain < max(waiting.values(), default=0):
            waiting[pair] = gain
        elif gain > 0:
            chosen.append((axes[pair[0]], axes[pair[1]]))
            slopes -= _TAKEN * curvatures * (sums[0] / (sums[1] + prior))[:, cells]
    return chosen


def _axes(smoother: Smoother) -> list[Axis]:
    """Of a wide table, those with the largest effects of their own."""
    matrix, effects = smoother.matrix, smoother.level_effects()
    knots = _SIDE if len(matrix) >= 5000 else _SIDE - 2
    axes: list[Axis] = [
        knots_of(matrix, axis.column, knots)
        for axis, *_ in smoother.grids
        if isinstance(axis, Knots)
    ]
    sizes = smoother.grid_spreads()
    side = _LONG_SIDE if len(axes) + matrix.codes.shape[1] <= _MOST_AXES / 2 else _SIDE
    for block, codes in enumerate(matrix.codes.T):
        axes.append(levels_of(matrix, block, side, effects[:, 0]))
        sizes.append(float(effects[codes].std(axis=0).sum()))
    largest = [i for i in np.argsort(sizes, kind="stable")[::-1] if axes[i].size > 1][:_MOST_AXES]
    return [axes[i] for i in sorted(largest)]


def _bins(matrix: Matrix, axis: Axis) -> Ints:
    if isinstance(axis, Knots):
        middles = (axis.points[1:] + axis.points[:-1]) / 2
        return np.searchsorted(middles, matrix.dense[:, axis.column])
    places = np.zeros(matrix.width + 1, np.intp)
    places[axis.columns] = np.arange(1, axis.size)
    return places[matrix.codes[:, axis.block]]


def _by_cell(cells: Ints, side: int, values: Floats) -> Floats:
    """The sums of `values` in each cell of a pair: [3, output, cell]."""
    return np.array([[np.bincount(cells, x, side**2) for x in kind] for kind in values])


def _all_tables(bins: Ints, side: int, values: Floats) -> Floats:
    """[3, output, pair, bin, bin]"""
    tables = [_by_cell(a * side + b, side, values) for a, b in combinations(bins, 2)]
    return np.stack(tables, axis=2).reshape(*values.shape[:2], -1, side, side)


def _gains(tables: Floats, prior: float) -> Floats:
    """For each pair, the gain beyond chance of a value for each cell, or else of the best four
    quadrants, as in Lou and others' FAST. `tables` is [3, output, pair, bin, bin]."""
    slopes, curvatures, noise = tables
    chance = noise / (curvatures + prior)
    by_cells = (slopes**2 / (curvatures + prior) - chance).sum(axis=(2, 3))
    by_cells -= 3 * np.sqrt(2 * (chance**2).sum(axis=(2, 3)))
    sums = tables.cumsum(axis=3).cumsum(axis=4)
    low, first, second = sums[..., :-1, :-1], sums[..., :-1, -1:], sums[..., -1:, :-1]
    quadrants = [low, first - low, second - low, sums[..., -1:, -1:] - first - second + low]
    slopes, curvatures, noise = np.stack(quadrants, axis=1)
    excess = (slopes**2 - _QUADRANTS_BY_CHANCE / 4 * noise) / (curvatures + 4 * prior)
    return np.asarray(np.maximum(by_cells, excess.sum(axis=0).max(axis=(2, 3))).sum(axis=0))
