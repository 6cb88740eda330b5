"""The sampling covariance of an unpenalised fit's parameters."""

from functools import partial

import numpy as np
from scipy import linalg

from app.learners.base import Covariance, TrainingSet
from app.learners.solvers.design import Design
from app.learners.solvers.likelihood import minimise
from app.learners.solvers.objective import Objective
from app.learners.solvers.rank import gram_factor, needs_qr, qr_factor
from app.model.arrays import Floats
from app.model.families import Family, Tweedie
from app.model.scorers.base import Scorer
from app.model.scorers.layers import coefficients
from app.threads import blas_threads_for


def _root(design: Design, factor: Floats) -> Floats:
    """From R with RᵀR = the information matrix."""
    with blas_threads_for(len(factor)):
        inverse = linalg.solve_triangular(factor, np.eye(len(factor)))
    layer = design.layer(inverse)
    return np.vstack([layer.bias, layer.weights]).reshape(design.matrix.width + 1, -1, len(factor))


def _sum_of_squares(point: Floats, design: Design) -> float:
    residuals = design.residuals(point)
    return float(residuals @ design.weighted(residuals))


def _scores(point: Floats, design: Design) -> Floats:
    return design.matrix.with_offset(design.dot(point[:, None]))[:, 0]


def _information(family: Tweedie, point: Floats, design: Design) -> Floats:
    return design.gram(design.weighted(family.information(_scores(point, design))))


def _pearson(family: Tweedie, point: Floats, design: Design) -> float:
    residuals = family.pearson_residuals(design.target, family.outputs(_scores(point, design)))
    return float(residuals @ design.weighted(residuals))


def _largest_move(step: Floats, design: Design) -> float:
    return float(abs(design.dot(step)).max())


def _squares_by_column(design: Design) -> Floats:
    return design.gram_diagonal(np.ones(len(design)))


def of_least_squares(data: TrainingSet, design: Design, scorer: Scorer) -> Covariance:
    freedom = data.freedom(design.size)
    factor, conditioning = gram_factor(design.plain_gram)
    if needs_qr(design, conditioning, where_cheap=1e-5):
        factor = qr_factor(design)
    elif not conditioning:
        return Covariance(None)
    if freedom <= 0:
        return Covariance(None)
    point = design.parameters(coefficients(scorer)).ravel()
    sigma = float(np.sqrt(design.reduce(partial(_sum_of_squares, point)) / freedom))
    return Covariance(sigma * _root(design, factor), freedom, sigma)


def of_likelihood(data: TrainingSet, family: Family, design: Design, scorer: Scorer) -> Covariance:
    """With more than two classes, of each class's difference from the first."""
    outputs = data.outputs
    objective = Objective(family, design, outputs, l2=0)
    point = minimise(objective, start=design.parameters(coefficients(scorer)).ravel()).parameters
    if separating := _separating(objective, point):
        return Covariance(None, separating=separating)
    free = np.ones(len(point), bool)
    if outputs > 1:
        free[::outputs] = False
    factor, conditioning = gram_factor(objective.hessian(point)[np.ix_(free, free)])
    return Covariance(_root(design, factor) if conditioning > 1e-14 else None)


def of_log_link(data: TrainingSet, family: Tweedie, design: Design, scorer: Scorer) -> Covariance:
    """From the expected information, with Pearson's estimate of the dispersion."""
    objective = Objective(family, design, 1, l2=0)
    point = design.parameters(coefficients(scorer)).ravel()
    if not data.target.all() and (separating := _separating(objective, point)):
        return Covariance(None, separating=separating)
    factor, conditioning = gram_factor(design.reduce(partial(_information, family, point)))
    freedom, dispersion = data.freedom(design.size), 1.0
    if conditioning <= 1e-14 or (family.has_dispersion and freedom <= 0):
        return Covariance(None)
    if family.has_dispersion:
        dispersion = design.reduce(partial(_pearson, family, point)) / freedom
    return Covariance(np.sqrt(dispersion) * _root(design, factor))


def _separating(objective: Objective, point: Floats) -> list[int]:
    """At an optimum Newton's step vanishes. Under separation it keeps adding 1 to some scores."""
    design = objective.design
    step = objective.inverse_hessian(point)(objective(point)[1]).reshape(-1, objective.outputs)
    if design.reduce(partial(_largest_move, step), max) <= 0.05:
        return []
    pull = abs(step).max(axis=1) * np.sqrt(design.reduce(_squares_by_column))
    pull = pull[design.first :]
    return list(np.flatnonzero(pull >= 0.2 * pull.max()).tolist())
