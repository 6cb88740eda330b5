"""Splits that a solver makes inside its own training rows."""

import numpy as np

from app.learners.base import TrainingSet
from app.model.arrays import Ints


def assign_folds(data: TrainingSet, folds: int) -> Ints:
    """Each row's fold: by group where there are groups, else evenly along the target."""
    random, count = np.random.default_rng(data.random_state), len(data.matrix)
    if data.groups is not None:
        distinct, groups = np.unique(data.groups, return_inverse=True)
        return random.permutation(len(distinct))[groups] % folds
    assigned = np.empty(count, np.intp)
    places = np.arange(count) - min(folds, count) // 2  # fold 0 doesn't get the extreme row
    assigned[np.lexsort((random.random(count), data.target))] = places % folds
    return assigned
