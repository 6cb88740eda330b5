"""The default solver of every loss but the squared error and the hinge."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from app.learners.base import LinearLearner, Solution, TrainingSet
from app.learners.solvers import lasso
from app.learners.solvers.design import Design
from app.learners.solvers.objective import Objective
from app.learners.solvers.quasi_newton import Optimum, descend
from app.model.arrays import Floats
from app.model.families import Family
from app.model.scorers.base import Scorer
from app.model.scorers.layers import Layers, coefficients
from app.threads import blas_threads_for

_CHEAP_HESSIAN = 5e7
_RUN = 16
_ROWS_OF_A_LEVEL = 50
_GAP = 3e-9
"""The share of the objective that may be left to gain."""
_FINE_GAP = 1e-12
_PRECISION = 1e-6
_MOST_OVERSHOOTS = 3
"""From a guess that is far wrong on some rows, every step overshoots. A new start is quicker."""


def fit(
    design: Design, data: TrainingSet, family: Family, learner: LinearLearner, l1: float, l2: float
) -> Solution:
    objective = Objective(family, design, data.outputs, l2)
    if l1:
        optimum = lasso.minimise(objective, l1, learner.max_iter or 20_000, learner.tol)
    else:
        start = None if learner.max_iter or learner.tol else _near(objective, data.near)
        most_iter = learner.max_iter or 2000
        with blas_threads_for(design.size * data.outputs):
            is_guess = start is not None
            optimum = minimise(objective, most_iter, learner.tol, start, is_guess=is_guess)
    layer = design.layer(optimum.parameters)
    if data.outputs > 1:
        layer = layer._replace(bias=layer.bias - layer.bias.mean())
    return Solution(Layers([layer]), family, optimum.converged, optimum.iterations)


def _near(objective: Objective, scorer: Scorer | None) -> Floats | None:
    """Without a penalty there may be no optimum, and the start would show in the result."""
    if not (objective.l2 and isinstance(scorer, Layers)):
        return None
    layer = coefficients(scorer)
    if layer.weights.shape != (objective.design.matrix.width, objective.outputs):
        return None
    return _centred(objective.design.parameters(layer).ravel(), objective.outputs)


def minimise(
    objective: Objective,
    max_iter: int = 200,
    tol: float | None = None,
    start: Floats | None = None,
    is_guess: bool = False,
) -> Optimum:
    """Newton's method where the Hessian is cheap. Otherwise L-BFGS, from a sample's optimum."""
    if objective.design.whole and start is None:
        return _from_the_rows_at_hand(objective, max_iter, tol)
    rows, count = objective.design.all_rows, objective.design.size * objective.outputs
    if objective.has_full_hessian and rows * count**2 < _CHEAP_HESSIAN:
        point = objective.start() if start is None else start
        return descend(objective, point, None, 1, max_iter, _FINE_GAP, tol, _precision(objective))
    patience, inverse = min(max(count // 15, 8), 30), None
    if start is None and objective.has_full_hessian and (sample := _sample(objective)):
        # The sample's optimum is off by about `count` in log-likelihood: no use going closer.
        gap = 0.25 * count / len(sample.design)
        start = sample.start()
        diagonal = sample.hessian_diagonal(start)  # often enough, and far cheaper than a Hessian
        start = descend(sample, start, lambda slope: slope / diagonal, 6, 50, gap, None).parameters
        start = _centred(start, objective.outputs)
        inverse = sample.inverse_hessian(start)
    point = objective.start() if start is None else start
    # Finer where the gap's estimate is rough, or where a coefficient table will show the digits.
    is_coarse = objective.has_full_hessian and objective.l2 and not objective.family.power
    gap = _GAP if is_coarse else _FINE_GAP
    limits = _precision(objective), _MOST_OVERSHOOTS if is_guess else math.inf
    optimum = descend(objective, point, inverse, patience, max_iter, gap, tol, *limits)
    return minimise(objective, max_iter, tol) if is_guess and not optimum.converged else optimum


def _from_the_rows_at_hand(objective: Objective, max_iter: int, tol: float | None) -> Optimum:
    """Each step is a pass over the partitions, so it starts from the sample's optimum."""
    sample, design = objective.at_hand(), objective.design
    # Some level may settle the class in the sample alone, and would then start far out.
    steadied = replace(sample, l2=max(sample.l2, 0.1 * sample.total_weight / len(design)))
    start = _centred(minimise(steadied).parameters, objective.outputs)
    is_small = objective.has_full_hessian and design.all_rows * len(start) ** 2 < _CHEAP_HESSIAN
    in_sample = design.matrix.column_means()[design.matrix.dense.shape[1] :] * len(design)
    if is_small or (in_sample < _ROWS_OF_A_LEVEL).any():
        inverse, patience = None, 1 if is_small else 4
    else:
        inverse, patience = sample.inverse_hessian(start), 6 if objective.has_full_hessian else 30
    return descend(
        objective, start, inverse, patience, max_iter, _FINE_GAP, tol, _precision(objective)
    )


def _precision(objective: Objective) -> float:
    """Without a penalty a weight may grow for ever, and without a Hessian a step tells little."""
    return _PRECISION if objective.l2 and objective.has_full_hessian else math.inf


def _centred(point: Floats, outputs: int) -> Floats:
    """The optimum sums to 0 over classes, and later steps keep the sum."""
    by_class = point.reshape(-1, outputs)
    return (by_class - by_class.mean(axis=1, keepdims=True)).ravel() if outputs > 1 else point


def _sample(objective: Objective) -> Objective | None:
    """A random sample, whatever the rows' order, with more of rare classes and levels."""
    design, random = objective.design, np.random.default_rng(0)
    count = design.size * objective.outputs
    # A Hessian that takes longer than two passes over all the rows doesn't save as many.
    dense = max(design.split, 1) * objective.outputs
    affordable = max(35 * len(design) / dense, 25 * count)
    wanted = min(max(48_000, 50 * count), affordable, len(design) / 6)
    chances: Any = np.float32(wanted / len(design))
    kinds = [(codes + 1, _ROWS_OF_A_LEVEL) for codes in design.matrix.codes.T]
    if objective.family.has_classes:
        kinds.append((objective.target, 1000))
    for kind, least in kinds:
        counts = np.bincount(kind)
        if ((counts > 0) & (counts * wanted < least * len(design))).any():
            chances = np.maximum(chances, np.minimum(least / np.maximum(counts, 1), 1)[kind])
    # Neighbours share a draw, because a run of rows costs no more to fetch than one.
    draws = random.random(len(design) // _RUN + 1, np.float32).repeat(_RUN)[: len(design)]
    rows = np.flatnonzero(draws < chances)
    if not 10 * design.size < len(rows) < len(design) / 2:
        return None
    return objective.on_rows(rows, np.broadcast_to(chances, len(design))[rows].astype(np.float64))
