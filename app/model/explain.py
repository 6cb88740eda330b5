"""What a linear model can say beyond its prediction."""

from collections.abc import Iterable
from statistics import NormalDist
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.polynomial import Chebyshev

from app.model.arrays import Floats, Matrix, Part
from app.model.scorers import Scorer

WIDEST_LEVEL = 0.9999
Z_RANGE = (0.0, 4.0)


class Explanation(NamedTuple):
    """Of the prediction, the positive class's log-odds, or the likeliest class's logit."""

    shares: Floats
    """[row, feature]"""
    baseline: Floats
    """For each row, the score of an average training row."""


class Spread(TypedDict):
    """A row's variance is `sigma`² plus the squared length of `row @ weights + bias`."""

    weights: Floats
    bias: Floats
    sigma: float
    log_t_over_z: Floats
    """Student's t as a Chebyshev series in z, so that intervals need no SciPy."""


def explanation(
    scorer: Scorer,
    matrix: Matrix,
    parts: Iterable[Part],
    means: Floats,
    outputs: Floats,
    positive: int | None,
) -> Explanation:
    chosen = outputs.argmax(axis=1)
    if positive is not None:
        log_odds = np.array([[1.0]] if scorer.output_count == 1 else [[-1.0], [1.0]])
        scorer = scorer.mapped(log_odds if positive == 1 else -log_odds, np.zeros(1))
        chosen = np.zeros_like(chosen)
    baseline, shares = scorer.shares(matrix, parts, means)
    rows = np.arange(len(matrix))
    return Explanation(np.array([share[rows, chosen] for share in shares]).T, baseline[chosen])


def intervals(spread: Spread, matrix: Matrix, outputs: Floats, level: float) -> Floats:
    """[row, (low, high)] for a new observation, under the assumptions of least squares."""
    z = NormalDist().inv_cdf(0.5 + level / 2)
    t = z * np.exp(Chebyshev(spread["log_t_over_z"], Z_RANGE)(z))
    variances = np.full(len(matrix), spread["sigma"] ** 2)
    for start in range(0, len(matrix), 4096):
        block = matrix[start : start + 4096] @ spread["weights"] + spread["bias"]
        variances[start : start + 4096] += (block**2).sum(axis=1)
    bounds: Floats = outputs + t * np.sqrt(variances)[:, None] * [-1, 1]
    return bounds
