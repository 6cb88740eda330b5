"""Fits an additive model: first each column's own effect, then the pairs that are still missed."""

import numpy as np

from app.forks import can_fork, forked_map
from app.learners.base import OutOfFold, Solution, TrainingSet
from app.learners.solvers.axes import knots_of
from app.learners.solvers.folds import Fold, by_fold, folds_of, sample_of
from app.learners.solvers.pairs import choose_pairs
from app.learners.solvers.smoothing import Smoother
from app.learners.solvers.standard_target import StandardTarget, standard_target
from app.model.arrays import Floats
from app.model.families import Family
from app.model.scorers.base import Scorer, Sum
from app.model.scorers.grids import Grids
from app.model.scorers.layers import Layer, Layers
from app.threads import one_blas_thread, parallel_map

_MOST_ROWS = 60_000
"""That knots, pairs and penalties are chosen on. The last step uses every row."""
_ROWS_THAT_HIDE_A_CHOICE = 300
_WORK_OF_A_FORK = 100_000


def fit(data: TrainingSet, family: Family, knots: int, most_pairs: int) -> Solution:
    target, rows = standard_target(data, family), sample_of(data, _MOST_ROWS)
    sample = data.take(rows) if len(rows) < len(data) else data
    matrix, folds = sample.matrix, folds_of(sample)
    curves = (knots_of(matrix, column, knots) for column in range(matrix.dense.shape[1]))
    smoother = Smoother(matrix, target.values[rows], target.weights[rows], family, data.outputs)
    smoother.add([(axis,) for axis in curves if axis.size > 1], rounds=6)
    data.on_progress(0.3)
    if pairs := choose_pairs(smoother, min(most_pairs, len(rows) // 100)):
        smoother.add(pairs, rounds=4)
    if matrix.words is not None and folds:
        with one_blas_thread():
            smoother.tune_words(*folds[0])
    data.on_progress(0.8)

    def under_the_same_penalties(fold: Fold) -> Floats:
        return smoother.scores_without(*fold) * target.scale + target.shift

    def fitted_anew(fold: Fold) -> Floats:
        return fit(sample.take(fold[0]), family, knots, most_pairs).scorer.scores(matrix[fold[1]])

    def out_of_fold() -> OutOfFold | None:
        # Penalties and pairs that were chosen on all rows flatter a fit, unless rows are many.
        if len(rows) > _ROWS_THAT_HIDE_A_CHOICE * (len(smoother.grids) + matrix.codes.shape[1]):
            scores = parallel_map(under_the_same_penalties, folds, 3 * smoother.work)
        elif can_fork() and smoother.work > _WORK_OF_A_FORK:  # LAPACK keeps other threads waiting
            scores = forked_map(fitted_anew, folds, smoother.peak_bytes)
        else:
            scores = parallel_map(fitted_anew, folds, 3 * smoother.work)
        found = by_fold(folds, scores)
        return found and OutOfFold(rows[found.rows], found.scores)

    parameters = smoother.fitted_to(data, target)
    return Solution(_scorer(smoother, parameters, target), family, out_of_fold=out_of_fold)


def _scorer(smoother: Smoother, parameters: Floats, target: StandardTarget) -> Scorer:
    matrix, parameters = smoother.matrix, parameters * target.scale
    dense, first_point = matrix.dense.shape[1], smoother.first_point
    weights = np.pad(parameters[1:first_point], ((dense, 0), (0, 0)))
    bias, values = parameters[0] + target.shift, parameters[first_point:].copy()
    if not smoother.grids:
        return Sum.of([Layers([Layer(weights, bias)])])
    grids, usage = Grids(smoother.grids, values, matrix.width), smoother.mean_row()[first_point:]
    for points in map(slice, grids.basis.starts, grids.basis.starts[1:]):
        average = usage[points] @ values[points]
        values[points] -= average
        bias = bias + average
    return Sum.of([Layers([Layer(weights, bias)]), grids])
