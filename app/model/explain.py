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
    (weights, bias, _), *later = model.network.layers
    for layer in later:
        weights, bias = weights @ layer.weights, bias @ layer.weights + layer.bias
    chosen = outputs.argmax(axis=1)
    if model.positive is not None:
        towards = np.array([-1.0, 1.0])[-len(bias) :, None] * (1 if model.positive else -1)
        weights, bias, chosen = weights @ towards, bias @ towards, 0 * chosen
    shares = np.empty((len(matrix), len(model.encoder.features)))
    for i, feature in enumerate(model.encoder.features):
        columns = model.encoder.parts[feature.name].columns
        centred = model.encoder.share(matrix, feature.name, weights)
        centred -= model.means[columns] @ weights[columns]
        shares[:, i] = centred[np.arange(len(matrix)), chosen]
    return shares, (bias + model.means @ weights)[chosen]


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
