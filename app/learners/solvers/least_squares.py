"""Minimises Σᵢ weightᵢ · (yᵢ - xᵢθ)² + alpha‖w‖².

The Gram matrix is quick but squares the condition number, so it serves only where that is small.
Words are too many for it, and go by conjugate gradients.
"""

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from app.learners.base import Solution
from app.learners.solvers.design import Design, inverse_of
from app.learners.solvers.rank import gram_factor, qr_factor, qr_is_affordable, stacked_qr
from app.model.arrays import Floats, Truth
from app.model.families import SQUARED_ERROR
from app.model.scorers.layers import Layers
from app.model.weights import mean


def fit(design: Design, target: Truth, alpha: float) -> Solution:
    level = mean(target, design.weights) if design.intercept else 0.0
    centred, converged = target - np.float64(level), True
    if alpha and design.matrix.has_many_words:
        parameters, converged = _solve_sparse(design, centred, alpha)
    else:
        parameters = _solve(design, centred, alpha * design.penalised)
    parameters[: design.first] += level
    return Solution(Layers([design.layer(parameters)]), SQUARED_ERROR, converged)


def _solve_sparse(design: Design, target: Floats, alpha: float) -> tuple[Floats, bool]:
    weights = np.ones(len(design)) if design.weights is None else design.weights
    ridge, shape = alpha * design.penalised, (design.size, design.size)
    scale = design.gram_diagonal(weights) + ridge

    def times_gram(vector: Floats) -> Floats:
        return design.transposed_dot(weights * design.dot(vector)) + ridge * vector

    parameters, shortfall = cg(
        LinearOperator(shape, times_gram),
        design.transposed_dot(weights * target),
        rtol=1e-12,
        M=LinearOperator(shape, lambda vector: vector / scale),
    )
    return parameters, not shortfall


def _solve(design: Design, target: Floats, ridge: Floats) -> Floats:
    gram = design.plain_gram + np.diag(ridge)
    factor, conditioning = gram_factor(gram)
    if conditioning < 1e-7 and qr_is_affordable(design):
        factor = qr_factor(design, target)
        if ridge.any():
            prior = np.column_stack([np.diag(np.sqrt(ridge)), np.zeros(design.size)])
            factor = stacked_qr(factor, prior)
        size = design.size
        parameters: Floats = linalg.solve_triangular(factor[:size, :size], factor[:size, size])
        return parameters
    solve = (lambda v: linalg.cho_solve((factor, False), v)) if conditioning else inverse_of(gram)
    weights = 1 if design.weights is None else design.weights
    parameters = solve(design.transposed_dot(weights * target))
    if conditioning < 1e-3 or len(design) < 10_000:  # one step on the residuals wins digits back
        residuals = target - design.dot(parameters)
        parameters += solve(design.transposed_dot(weights * residuals) - ridge * parameters)
    return parameters
