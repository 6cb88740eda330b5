"""Turns one-versus-rest margins into probabilities, by a sigmoid fitted to out-of-fold margins."""

from collections.abc import Callable

import numpy as np

from app.learners.base import OutOfFold, Solution, TrainingSet, side_by_side
from app.learners.solvers.design import Design
from app.learners.solvers.folds import assign_folds
from app.learners.solvers.likelihood import minimise
from app.learners.solvers.objective import Objective
from app.model.arrays import Floats, Ints, Mask, Matrix
from app.model.families import SIGMOID
from app.model.scorers.layers import Layer

Solver = Callable[[Matrix, Floats, Floats], Solution]
_FOLDS = 5
_ENOUGH_OF_EACH_CLASS = 2000


def fit_calibrated(data: TrainingSet, solve: Solver) -> Solution:
    classes = range(data.class_count) if data.class_count > 2 else [1]
    weights = np.ones(len(data.matrix)) if data.row_weights is None else data.row_weights
    folds = assign_folds(data, _FOLDS)
    solutions, sigmoids = [], []
    for done, label in enumerate(classes, 1):
        signs = np.where(data.target == label, 1.0, -1.0)
        solutions.append(solve(data.matrix, signs, weights))
        margins = _out_of_fold(data.matrix, signs, weights, folds, solve, solutions[-1])
        known = ~np.isnan(margins)
        sigmoids.append(_sigmoid(margins[known], signs[known] > 0, weights[known]))
        data.on_progress(done / len(classes))
    offsets, slopes = np.array(sigmoids).T
    solution = side_by_side(solutions, Layer(np.diag(slopes), offsets.copy()))
    if data.class_count == 2:
        judged = OutOfFold(np.flatnonzero(known), margins[known, None] * slopes + offsets)
        solution.out_of_fold = lambda: judged
    return solution


def _out_of_fold(
    matrix: Matrix, signs: Floats, weights: Floats, folds: Ints, solve: Solver, whole: Solution
) -> Floats:
    margins = np.full(len(matrix), np.nan)
    for fold in np.unique(folds):
        train, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        has_both = len(np.unique(signs[train])) == 2
        solution = solve(matrix[train], signs[train], weights[train]) if has_both else whole
        margins[held] = solution.scorer.scores(matrix[held])[:, 0]
        if np.bincount(signs[~np.isnan(margins)] > 0, minlength=2).min() >= _ENOUGH_OF_EACH_CLASS:
            break
    return margins


def _sigmoid(margins: Floats, positive: Mask, weights: Floats) -> tuple[float, float]:
    """Offset and slope. Platt's softened targets keep them finite when the classes separate."""
    count = positive.sum()
    targets = np.where(positive, (count + 1) / (count + 2), 1 / (len(positive) - count + 2))
    # A soft target is the row twice, once for each class, with the weight shared out.
    twice = Matrix(np.tile(margins, 2)[:, None], np.empty((2 * len(margins), 0), np.int32), 1)
    shares = np.concatenate([weights * (1 - targets), weights * targets])
    classes = np.repeat([0, 1], len(margins))
    design = Design(twice, intercept=True, target=classes, weights=shares)
    objective = Objective(SIGMOID, design, outputs=1, l2=1e-12)
    layer = design.layer(minimise(objective).parameters)
    if layer.weights[0, 0] <= 0:  # the margins say nothing, but their order must not be reversed
        return float(objective.start()[0]), 1e-6
    return float(layer.bias[0]), float(layer.weights[0, 0])
