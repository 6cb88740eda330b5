"""What a linear model can say beyond its prediction."""

from statistics import NormalDist

import numpy as np
from numpy.polynomial import Chebyshev

from app.model.arrays import Floats, Matrix
from app.model.model import Model

WIDEST_LEVEL = 0.9999
Z_RANGE = (0.0, 4.0)


def contributions(model: Model, matrix: Matrix, outputs: Floats) -> tuple[Floats, Floats]:
    """[row, feature] shares of each row's score, and the score of an average training row.

    The score is the prediction, the positive class's log-odds, or the likeliest class's logit.
    """
    assert model.means is not None
    scorer, chosen = model.scorer, outputs.argmax(axis=1)
    if model.positive is not None:
        log_odds = np.array([[1.0]] if scorer.output_count == 1 else [[-1.0], [1.0]])
        scorer = scorer.mapped(log_odds if model.positive == 1 else -log_odds, np.zeros(1))
        chosen = np.zeros_like(chosen)
    baseline, shares = scorer.shares(matrix, model.encoder.parts.values(), model.means)
    rows = np.arange(len(matrix))
    return np.array([share[rows, chosen] for share in shares]).T, baseline[chosen]


def intervals(model: Model, matrix: Matrix, outputs: Floats, level: float) -> Floats:
    """[row, (low, high)] for a new observation, under the assumptions of least squares."""
    assert model.spread is not None
    spread, z = model.spread, NormalDist().inv_cdf(0.5 + level / 2)
    t = z * np.exp(Chebyshev(spread["log_t_over_z"], Z_RANGE)(z))
    variances = np.full(len(matrix), spread["sigma"] ** 2)
    for start in range(0, len(matrix), 4096):
        block = matrix[start : start + 4096] @ spread["weights"] + spread["bias"]
        variances[start : start + 4096] += (block**2).sum(axis=1)
    bounds: Floats = outputs + t * np.sqrt(variances)[:, None] * [-1, 1]
    return bounds
