"""Minimises Σᵢ weightᵢ · (yᵢ - xᵢθ)² + alpha‖w‖².

The Gram matrix is quick but squares the condition number, so it serves only where that is small.
A ridge with many words or levels goes by conjugate gradients, and one with few rows by those.
"""

from functools import partial

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from app.learners.base import Solution
from app.learners.ridge import ridge_method
from app.learners.solvers.design import Design, inverse_of
from app.learners.solvers.rank import gram_factor, needs_qr, qr_factor, stacked_qr
from app.model.arrays import Floats
from app.model.families import SQUARED_ERROR
from app.model.scorers.layers import Layer, Layers
from app.model.weights import mean


def fit(design: Design, alpha: float) -> Solution:
    level = mean(design.target, design.weights) if design.intercept else 0.0
    converged = True
    matrix = design.matrix
    words = 0 if matrix.words is None else matrix.width - matrix.words.first
    method = ridge_method(alpha, design.all_rows, matrix.dense.shape[1], words, matrix.width)
    if alpha and method == "by rows" and not design.whole:
        return Solution(Layers([_solve_by_rows(design, level, alpha)]), SQUARED_ERROR)
    if alpha and method == "sparse":
        parameters, converged = _solve_sparse(design, level, alpha)
    else:
        parameters = _solve(design, level, alpha * design.penalised)
    parameters[: design.first] += level
    return Solution(Layers([design.layer(parameters)]), SQUARED_ERROR, converged)


def _pull(level: float, parameters: Floats, design: Design) -> Floats:
    return design.transposed_dot(design.weighted(design.residuals(parameters, level)))


def _times_gram(vector: Floats, design: Design) -> Floats:
    return design.gram_times(vector)


def _gram_diagonal(design: Design) -> Floats:
    return design.gram_diagonal(design.weighted(np.ones(len(design))))


def _solve_sparse(design: Design, level: float, alpha: float) -> tuple[Floats, bool]:
    ridge, shape = alpha * design.penalised, (design.size, design.size)
    scale = design.reduce(_gram_diagonal) + ridge
    parameters, shortfall = cg(
        LinearOperator(
            shape, lambda v: design.reduce(partial(_times_gram, v)) + ridge * v, dtype=float
        ),
        design.reduce(partial(_pull, level, np.zeros(design.size))),
        rtol=1e-12,
        M=LinearOperator(shape, lambda vector: vector / scale),
    )
    return parameters, not shortfall


def _solve_by_rows(design: Design, level: float, alpha: float) -> Layer:
    """The weights are a combination of the rows, so there is one unknown for each row."""
    matrix, target = design.matrix, design.target - np.float64(level)
    centre = matrix.column_means(design.weights) * design.intercept
    x = (matrix.dense if matrix.dense.shape[1] == matrix.width else matrix.expanded()) - centre
    if design.weights is not None:
        roots = np.sqrt(design.weights)
        x *= roots[:, None]
        target *= roots
    if gram_factor(products := x @ x.T + alpha * np.eye(len(x)))[1] > 1e-8:
        weights = inverse_of(products)(target) @ x
    else:
        left, values, right = linalg.svd(x, full_matrices=False)
        weights = (target @ left * values / (values**2 + alpha)) @ right
    return Layer(weights[:, None], level - centre @ weights[:, None])


def _solve(design: Design, level: float, ridge: Floats) -> Floats:
    gram = design.plain_gram + np.diag(ridge)
    factor, conditioning = gram_factor(gram)
    # A ridge makes collinear columns merely ill-conditioned, which the step below makes up for.
    if needs_qr(design, conditioning, where_cheap=1e-10 if ridge.any() else 1e-7):
        factor = qr_factor(design, level)
        if ridge.any():
            prior = np.column_stack([np.diag(np.sqrt(ridge)), np.zeros(design.size)])
            factor = stacked_qr(factor, prior)
        size = design.size
        parameters: Floats = linalg.solve_triangular(factor[:size, :size], factor[:size, size])
        return parameters
    solve = (lambda v: linalg.cho_solve((factor, False), v)) if conditioning else inverse_of(gram)
    parameters = solve(design.reduce(partial(_pull, level, np.zeros(design.size))))
    if conditioning < 1e-3 or design.all_rows < 10_000:  # a step on the residuals wins digits back
        parameters += solve(design.reduce(partial(_pull, level, parameters)) - ridge * parameters)
    return parameters
