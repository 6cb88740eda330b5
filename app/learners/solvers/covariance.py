"""The sampling covariance of an unpenalised fit's parameters."""

import numpy as np
from scipy import linalg

from app.learners.base import Covariance, TrainingSet
from app.learners.solvers.design import Design
from app.learners.solvers.likelihood import minimise
from app.learners.solvers.objective import Objective
from app.learners.solvers.rank import gram_factor, qr_factor, qr_is_affordable
from app.model.arrays import Floats
from app.model.families import Family
from app.model.scorers import Scorer


def _root(design: Design, factor: Floats) -> Floats:
    """From R with RᵀR = the information matrix."""
    inverse = linalg.solve_triangular(factor, np.eye(len(factor)))
    layer = design.layer(inverse)
    return np.vstack([layer.bias, layer.weights]).reshape(design.matrix.width + 1, -1, len(factor))


def of_least_squares(data: TrainingSet, design: Design, scorer: Scorer) -> Covariance:
    freedom = len(design) - design.size
    factor, conditioning = gram_factor(design.plain_gram)
    if conditioning < 1e-5 and qr_is_affordable(design):
        factor = qr_factor(design)
    elif not conditioning:
        return Covariance(None)
    if freedom <= 0:
        return Covariance(None)
    residuals = data.target - scorer.scores(design.matrix)[:, 0]
    sigma = float(np.sqrt(residuals @ residuals / freedom))
    return Covariance(sigma * _root(design, factor), freedom, sigma)


def of_likelihood(data: TrainingSet, family: Family, design: Design, scorer: Scorer) -> Covariance:
    """With more than two classes, of each class's difference from the first."""
    outputs = data.outputs
    objective = Objective(family, design, data.target, outputs, data.row_weights, l2=0)
    point = minimise(objective, start=design.parameters(scorer.coefficients()).ravel()).parameters
    # At an optimum Newton's step vanishes. Under separation it keeps adding about 1 to some scores.
    step = objective.inverse_hessian(point)(objective(point)[1]).reshape(-1, outputs)
    if abs(design.dot(step)).max() > 0.05:
        pull = abs(step).max(axis=1) * np.sqrt(design.gram_diagonal(np.ones(len(design))))
        pull = pull[design.first :]
        return Covariance(None, separating=np.flatnonzero(pull >= 0.2 * pull.max()).tolist())
    free = np.ones(len(point), bool)
    if outputs > 1:
        free[::outputs] = False
    factor, conditioning = gram_factor(objective.hessian(point)[np.ix_(free, free)])
    return Covariance(_root(design, factor) if conditioning > 1e-14 else None)
