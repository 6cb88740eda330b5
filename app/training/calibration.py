"""Learns how large a regression's errors are, and where, from rows that it didn't learn from."""

from dataclasses import replace

import numpy as np

from app.learners.additive import Additive
from app.learners.base import OutOfFold, TrainingSet
from app.learners.solvers.folds import sample_rows
from app.model.arrays import Floats
from app.model.intervals import Errors, as_matrix
from app.model.model import Model

_MOST_ROWS = 8000
_FEWEST_ROWS_TO_VARY = 100
_MOST_COLUMNS = 200
_SIZES = Additive(family="gamma", max_knots=8, max_pairs=0)


def calibrated_errors(model: Model, data: TrainingSet, judged: OutOfFold) -> Errors | None:
    some = sample_rows(judged.rows, _MOST_ROWS, has_classes=False, seed=data.random_state)
    if len(some) < 3:
        return None
    floor = 0.0 if data.target.min() >= 0 else -np.inf
    data = data.take(judged.rows[some])
    outputs = model.linked(judged.scores[some], data.matrix)
    by_family = Errors(np.empty(0), floor, model.family.power or 0)
    misses = (data.target - outputs[:, 0]) / by_family.sizes(data.matrix, outputs)[:, 0]
    errors = Errors(misses, floor)
    sizes: Floats = np.ones(len(misses))
    if len(misses) >= _FEWEST_ROWS_TO_VARY and misses.any():
        errors, sizes = _with_sizes(errors, replace(data, times=None), outputs)
        errors = replace(errors, least=float(errors.learned_logs(data.matrix, outputs).min()))
    ratios = np.sort(misses / sizes)
    if (weights := data.given_weights) is not None:
        shares = (np.arange(len(ratios)) + 0.5) / len(ratios)
        ratios = np.quantile(misses / sizes, shares, method="inverted_cdf", weights=weights)
    return replace(errors, ratios=ratios, power=by_family.power)


def _with_sizes(errors: Errors, data: TrainingSet, outputs: Floats) -> tuple[Errors, Floats]:
    """And each row's size, with the columns' part of it out of fold."""
    misses = abs(errors.ratios)
    misses += 0.05 * misses.mean()  # the gamma family has no 0
    by_prediction = _SIZES.fit(replace(data, matrix=as_matrix(outputs), target=misses)).scorer
    errors = replace(errors, by_prediction=by_prediction)
    sizes = errors.sizes(data.matrix, outputs)[:, 0]
    if data.shape.dense + data.shape.blocks > _MOST_COLUMNS:
        return errors, sizes
    matrix = replace(data.matrix, words=None, offset=None)
    solution = _SIZES.fit(replace(data, matrix=matrix, target=misses / sizes))
    if judged := solution.out_of_fold and solution.out_of_fold():
        sizes[judged.rows] *= np.exp(judged.scores[:, 0])
        errors = replace(errors, by_columns=solution.scorer)
    return errors, sizes
