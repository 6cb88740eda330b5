"""Splits that a solver makes inside its own training rows."""

import numpy as np

from app.learners.base import Problem
from app.model.arrays import Ints


def assign_folds(problem: Problem, folds: int) -> Ints:
    """Each row's fold: by group where there are groups, else evenly along the target."""
    random, count = np.random.default_rng(problem.random_state), len(problem.matrix)
    if problem.groups is not None:
        distinct, groups = np.unique(problem.groups, return_inverse=True)
        return random.permutation(len(distinct))[groups] % folds
    assigned = np.empty(count, np.intp)
    places = np.arange(count) - min(folds, count) // 2  # fold 0 doesn't get the extreme row
    assigned[np.lexsort((random.random(count), problem.target))] = places % folds
    return assigned
