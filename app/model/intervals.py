"""Where a new observation will lie: by least squares' theory, or by the errors that were seen."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Self, TypedDict

import numpy as np
from numpy.polynomial import Chebyshev

from app.model.arrays import Floats, Mask, Matrix, with_no_column
from app.model.scorers.base import Scorer
from app.model.scorers.registry import scorer_from_data

WIDEST_LEVEL = 0.9999
Z_RANGE = (0.0, 4.0)
_BLOCK_CELLS = 2**14
_z_of = NormalDist().inv_cdf


class Spread(TypedDict):
    """A row's variance is `sigma`² plus the squared length of `row @ weights + bias`."""

    weights: Floats
    bias: Floats
    sigma: float
    log_t_over_z: Floats
    """Student's t as a Chebyshev series in z, so that intervals need no SciPy."""


def t_intervals(spread: Spread, matrix: Matrix, outputs: Floats, level: float) -> Floats:
    """[row, (low, high)]"""
    z = _z_of(0.5 + level / 2)
    t = z * np.exp(Chebyshev(spread["log_t_over_z"], Z_RANGE)(z))
    variances = np.full(len(matrix), spread["sigma"] ** 2)
    weights, step = with_no_column(spread["weights"]), _BLOCK_CELLS // len(spread["bias"]) + 100
    for start in range(0, len(matrix), step):
        block = matrix[start : start + step] @ weights + spread["bias"]
        variances[start : start + step] += np.einsum("ij,ij->i", block, block)
    bounds: Floats = outputs + t * np.sqrt(variances)[:, None] * [-1, 1]
    return bounds


def within(intervals: Floats, truth: Floats) -> Mask:
    return (intervals[:, 0] <= truth) & (truth <= intervals[:, 1])


def surely_within(spread: Spread, errors: Floats, level: float) -> Mask:
    """No t interval is narrower than this, and it takes far less work."""
    return abs(errors) < _z_of(0.5 + level / 2) * spread["sigma"]


def as_matrix(outputs: Floats) -> Matrix:
    return Matrix(outputs, np.empty((len(outputs), 0), np.int32), 1)


@dataclass(frozen=True)
class Errors:
    """Conformal intervals, scaled by the size of error that is usual for such a row."""

    ratios: Floats
    """Out-of-fold errors over their usual size, in order."""
    floor: float
    power: float = 0.0
    """Under a log link, the variance goes with this power of the prediction."""
    by_prediction: Scorer | None = None
    by_columns: Scorer | None = None
    """The two add to the log of the usual size."""
    least: float = -np.inf
    """That they gave any training row. On a row unlike those, their terms may not cancel."""

    def sizes(self, matrix: Matrix, outputs: Floats) -> Floats:
        logs = self.power / 2 * np.log(outputs.clip(1e-300)) if self.power else 0 * outputs
        return np.asarray(np.exp(logs + np.maximum(self.learned_logs(matrix, outputs), self.least)))

    def learned_logs(self, matrix: Matrix, outputs: Floats) -> Floats:
        logs = np.zeros_like(outputs)
        if self.by_prediction:
            logs += self.by_prediction.scores(as_matrix(outputs))
        if self.by_columns:
            logs += self.by_columns.scores(matrix)
        return logs

    def intervals(self, matrix: Matrix, outputs: Floats, level: float) -> Floats:
        """[row, (low, high)]"""
        count, tail = len(self.ratios), (1 - level) / 2
        ends = np.interp([tail * (count + 1), (1 - tail) * (count + 1)], *self._ranked)
        if tail * (count + 1) < 1:  # past the errors that were seen, the tails are taken as normal
            ends = np.array([-1, 1]) * abs(ends).max() * _z_of(tail) / _z_of(1 / (count + 1))
        return np.asarray((outputs + self.sizes(matrix, outputs) * ends).clip(self.floor))

    @property
    def _ranked(self) -> tuple[Floats, Floats]:
        return np.arange(1.0, len(self.ratios) + 1), self.ratios

    def to_data(self) -> dict[str, Any]:
        scorers = [x and x.to_data() for x in (self.by_prediction, self.by_columns)]
        numbers = {"floor": self.floor, "power": self.power, "least": self.least}
        return {"ratios": self.ratios, "scorers": scorers, **numbers}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        first, second = (saved and scorer_from_data(saved) for saved in data["scorers"])
        return cls(data["ratios"], data["floor"], data["power"], first, second, data["least"])
