"""Turns one-versus-rest margins into probabilities, by a sigmoid fitted to out-of-fold margins."""

from collections.abc import Callable

import numpy as np

from app.learners.base import Fit, Problem
from app.learners.solvers.cross_entropy import CrossEntropy
from app.learners.solvers.design import Design
from app.learners.solvers.folds import assign_folds
from app.learners.solvers.likelihood import minimise
from app.model.arrays import Floats, Ints, Mask, Matrix
from app.model.network import Layer

Solver = Callable[[Matrix, Floats, Floats], Fit]
_FOLDS = 5
_ENOUGH_OF_EACH_CLASS = 2000


def fit_calibrated(problem: Problem, solve: Solver) -> Fit:
    classes = range(problem.class_count) if problem.class_count > 2 else [1]
    weights = np.ones(len(problem.matrix)) if problem.row_weights is None else problem.row_weights
    folds, fits, sigmoids = assign_folds(problem, _FOLDS), [], []
    for done, label in enumerate(classes, 1):
        signs = np.where(problem.target == label, 1.0, -1.0)
        fits.append(solve(problem.matrix, signs, weights))
        margins = _out_of_fold(problem.matrix, signs, weights, folds, solve, fits[-1])
        known = ~np.isnan(margins)
        sigmoids.append(_sigmoid(margins[known], signs[known] > 0, weights[known]))
        problem.on_progress(done / len(classes))
    offsets, slopes = np.array(sigmoids).T
    fit = Fit.one_versus_rest(fits)
    fit.network.layers.append(Layer(np.diag(slopes), offsets.copy()))
    return fit


def _out_of_fold(
    matrix: Matrix, signs: Floats, weights: Floats, folds: Ints, solve: Solver, whole: Fit
) -> Floats:
    margins = np.full(len(matrix), np.nan)
    for fold in np.unique(folds):
        train, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        has_both = len(np.unique(signs[train])) == 2
        fit = solve(matrix[train], signs[train], weights[train]) if has_both else whole
        margins[held] = fit.network.scores(matrix[held])[:, 0]
        if np.bincount(signs[~np.isnan(margins)] > 0, minlength=2).min() >= _ENOUGH_OF_EACH_CLASS:
            break
    return margins


def _sigmoid(margins: Floats, positive: Mask, weights: Floats) -> tuple[float, float]:
    """Offset and slope. Platt's softened targets keep them finite when the classes separate."""
    count = positive.sum()
    targets = np.where(positive, (count + 1) / (count + 2), 1 / (len(positive) - count + 2))
    # A soft target is the row twice, once for each class, with the weight shared out.
    twice = Matrix(np.tile(margins, 2)[:, None], np.empty((2 * len(margins), 0), np.int32), 1)
    design, shares = (
        Design(twice, True),
        np.concatenate([weights * (1 - targets), weights * targets]),
    )
    objective = CrossEntropy(design, np.repeat([0, 1], len(margins)), 1, shares, l2=1e-12)
    layer = design.layer(minimise(objective).parameters)
    if layer.weights[0, 0] <= 0:  # the margins say nothing, but their order must not be reversed
        return float(objective.start()[0]), 1e-6
    return float(layer.bias[0]), float(layer.weights[0, 0])
