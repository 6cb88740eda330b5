"""The sampling covariance of an unpenalised fit's parameters."""

import numpy as np
from scipy import linalg

from app.learners.base import Covariance, Problem
from app.learners.solvers.cross_entropy import CrossEntropy
from app.learners.solvers.design import Design
from app.learners.solvers.likelihood import minimise
from app.learners.solvers.rank import gram_factor, qr_factor, qr_is_affordable
from app.model.arrays import Floats
from app.model.network import Network


def _root(design: Design, factor: Floats) -> Floats:
    """From R with RᵀR = the information matrix."""
    inverse = linalg.solve_triangular(factor, np.eye(len(factor)))
    layer = design.layer(inverse)
    return np.vstack([layer.bias, layer.weights]).reshape(design.matrix.width + 1, -1, len(factor))


def of_least_squares(problem: Problem, design: Design, network: Network) -> Covariance:
    freedom = len(design) - design.size
    factor, conditioning = gram_factor(design.plain_gram)
    if conditioning < 1e-5 and qr_is_affordable(design):
        factor = qr_factor(design)
    elif not conditioning:
        return Covariance(None)
    if freedom <= 0:
        return Covariance(None)
    residuals = problem.target - network.scores(design.matrix)[:, 0]
    sigma = float(np.sqrt(residuals @ residuals / freedom))
    return Covariance(sigma * _root(design, factor), freedom, sigma)


def of_likelihood(problem: Problem, design: Design, network: Network) -> Covariance:
    """With more than two classes, of each class's difference from the first."""
    outputs, layer = problem.outputs, network.layers[0]
    objective = CrossEntropy(design, problem.target, outputs, problem.row_weights, l2=0)
    point = minimise(objective, start=design.parameters(layer).ravel()).parameters
    # At an optimum Newton's step vanishes. Under separation it keeps adding about 1 to some scores.
    step = objective.inverse_hessian(point)(objective(point)[1]).reshape(-1, outputs)
    if abs(design.dot(step)).max() > 0.05:
        pull = abs(step).max(axis=1) * np.sqrt(design.gram_diagonal(np.ones(len(design))))
        pull = pull[design.first :]
        return Covariance(None, separating=np.flatnonzero(pull >= 0.2 * pull.max()).tolist())
    free = np.arange(len(point)) % outputs >= (outputs > 1)
    factor, conditioning = gram_factor(objective.hessian(point)[np.ix_(free, free)])
    return Covariance(_root(design, factor) if conditioning > 1e-14 else None)
