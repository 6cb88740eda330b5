"""Rates each level and word by the target, so that trees can split on it as on a number."""

import numpy as np
from scipy.sparse.linalg import lsqr

from app.learners.base import TrainingSet
from app.learners.solvers.design import indicators
from app.learners.solvers.folds import assign_folds
from app.learners.solvers.standard_target import StandardTarget
from app.model.arrays import Floats, Ints, Matrix
from app.model.scorers.trees import Ratings

_PRIOR_ROWS = 10
_MOST_RATED_CLASSES = 8
_FEW_LEVELS = 50
_INNER_FOLDS = 4


def rate(data: TrainingSet, train: Ints, target: StandardTarget) -> tuple[Ratings, Floats]:
    """The ratings, and the [row, feature] table that trees learn from.

    Words and rare levels would give away a row's own target, so there, other rows rate them.
    """
    matrix, goals, weights = data.matrix[train], _goals(data, train, target), target.weights[train]
    texts = [(part.words.start, part.words.stop) for part in data.parts.values() if part.words]
    ratings = _ratings(matrix, goals, weights, texts)
    features = ratings.features(matrix)
    parts = data.parts.values()
    wide = [part for part in parts if part.words or len(part.columns) > _FEW_LEVELS]
    layout = matrix.dense.shape[1], matrix.codes.shape[1]
    if leaky := [i for part in wide for i in ratings.features_of(part, *layout)[len(part.dense) :]]:
        inner = assign_folds(data.take(train), _INNER_FOLDS)
        for fold in np.unique(inner) if np.ptp(inner) else ():
            own, others = np.flatnonzero(inner == fold), np.flatnonzero(inner != fold)
            by_others = _ratings(matrix[others], goals[:, others], weights[others], texts)
            features[np.ix_(np.array(leaky), own)] = by_others.features(matrix[own])[leaky]
    return ratings, features.T


def _goals(data: TrainingSet, train: Ints, target: StandardTarget) -> Floats:
    """[rating, row]: the target, or whether a row has each of the commonest classes."""
    goals = target.values[None, train]
    if data.outputs > 1:
        commonest = np.argsort(-np.bincount(data.target), kind="stable")[:_MOST_RATED_CLASSES]
        goals = goals == commonest[:, None]
    return np.asarray(goals - np.average(goals, 1, target.weights[train], keepdims=True))


def _ratings(
    matrix: Matrix, goals: Floats, weights: Floats, texts: list[tuple[int, int]]
) -> Ratings:
    """A level's shrunk mean, and a word's weight in a ridge fit."""
    dense, values = matrix.dense.shape[1], np.zeros((len(goals), matrix.width + 1))
    if matrix.width > dense:
        columns = indicators(matrix)
        values[:, dense:-1] = (goals * weights) @ columns / (weights @ columns + _PRIOR_ROWS)
        roots = np.sqrt(weights)
        for start, end in texts:
            words = columns[:, start - dense : end - dense] * roots[:, None]
            values[:, start:end] = [lsqr(words, x * roots, damp=1, atol=1e-3)[0] for x in goals]
    return Ratings(values, texts)
