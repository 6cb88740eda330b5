"""Samples and splits that a learner makes inside its own training rows."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from app.learners.base import OutOfFold, Solution, TrainingSet
from app.model.arrays import Floats, Ints, Truth, distinct
from app.model.scorers.base import Scorer

Fold = tuple[Ints, Ints]
"""The rows to learn from, and those to judge by."""
_ROWS_OF_A_RARE_CLASS = 100
_MOST_REFITTED_ROWS, _ENOUGH_ROWS = 30_000, 2000


def sample_rows(truth: Truth, most: float, has_classes: bool, seed: int) -> Ints:
    """At least 1,000 rows, or all there are. A rare class gets more than its share."""
    most = max(int(most), 1000)
    if len(truth) <= most:
        return np.arange(len(truth))
    random = np.random.default_rng(seed)
    chosen = [random.choice(len(truth), most, replace=False)]
    if has_classes:
        counts = np.bincount(truth)
        wanted = max(min(_ROWS_OF_A_RARE_CLASS, most // len(counts)), 1)
        for label in np.flatnonzero(np.bincount(truth[chosen[0]], minlength=len(counts)) < wanted):
            chosen.append(random.permutation(np.flatnonzero(truth == label))[:wanted])
    return distinct(np.concatenate(chosen))


def sample_of(data: TrainingSet, most: float) -> Ints:
    return sample_rows(data.target, most, data.class_count > 0, data.random_state)


def assign_folds(data: TrainingSet, folds: int) -> Ints:
    """Each row's fold: by group where rows share one, else evenly along the target."""
    random, count = np.random.default_rng(data.random_state), len(data.matrix)
    if data.groups is not None:
        distinct, groups = np.unique(data.groups, return_inverse=True)
        if len(distinct) < count:
            return random.permutation(len(distinct))[groups] % folds
    assigned = np.empty(count, np.intp)
    places = np.arange(count) - min(folds, count) // 2  # fold 0 doesn't get the extreme row
    assigned[np.lexsort((random.random(count), data.target))] = places % folds
    return assigned


def folds_of(data: TrainingSet, count: int = 5) -> list[Fold]:
    """Rows in time are judged by what follows them, latest first. Every fold learns every class.

    There may be fewer than `count`, and none for very few rows or groups.
    """
    if data.times is None:
        assigned = assign_folds(data, count)
        sides = [(assigned != fold, assigned == fold) for fold in range(count)]
    else:
        cuts = [np.inf, *np.quantile(data.times, 1 - np.arange(1, count + 1) / (2 * count))]
        sides = [
            (data.times < start, (data.times >= start) & (data.times < end))
            for end, start in pairwise(cuts)
        ]
    folds: list[Fold] = []
    for learns, judges in sides:
        if data.class_count:
            unlearned = np.bincount(data.target[learns], minlength=data.class_count) == 0
            learns, judges = learns | unlearned[data.target], judges & ~unlearned[data.target]
        if judges.any() and np.count_nonzero(learns) > 1 and np.ptp(data.target[learns]):
            folds.append((np.flatnonzero(learns), np.flatnonzero(judges)))
    return folds[: data.most_folds]


def by_fold(folds: list[Fold], scores: Iterable[Floats]) -> OutOfFold | None:
    if not folds:
        return None
    return OutOfFold(np.concatenate([judged for _, judged in folds]), np.concatenate(list(scores)))


def refitted(
    fit: Callable[[TrainingSet], Solution],
    data: TrainingSet,
    folds: list[Fold],
    near: Scorer | None = None,
) -> OutOfFold | None:
    scores = []
    for train, test in folds:
        near = fit(replace(data.take(train), near=near)).scorer
        scores.append(near.scores(data.matrix[test]))
    return by_fold(folds, scores)


def out_of_fold(
    fit: Callable[[TrainingSet], Solution], data: TrainingSet, solution: Solution
) -> OutOfFold | None:
    """Of enough rows to calibrate by. Models of a sample err a little more than the whole one."""
    if solution.out_of_fold:
        return solution.out_of_fold()
    sample = data.take(rows := sample_of(data, _MOST_REFITTED_ROWS))
    count = 3 if solution.history else 5  # a gradient solver is slow
    enough = math.ceil(count * _ENOUGH_ROWS / len(rows))
    found = refitted(fit, sample, folds_of(sample, count)[:enough], solution.scorer)
    return found and OutOfFold(rows[found.rows], found.scores)
