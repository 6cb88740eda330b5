"""A row of weight 2 and that row twice say the same, but would fall into folds and batches
differently. So a learner that draws rows at random gets both in one form."""

from typing import NamedTuple

import numpy as np

from app.evaluation.seen import as_numbers, fingerprints
from app.learners.base import Learner
from app.model.arrays import Floats, Ints, Truth, distinct
from app.model.weights import are_repeats, of_rows
from app.training.plan import Plan

_FEW_COPIES = 0.05
"""As a share of the rows. So few do no harm on both sides of a fold."""
_MOST_COPIES = 4
"""Of a row, on average. More equal rows are rather a price list, and larger weights a survey's."""


class Learned(NamedTuple):
    rows: Ints
    """Of the table. Some may come twice."""
    weights: Floats | None
    copies: Ints | None = None
    """Equal for a row's copies, if a fold that was judged by them would be flattered."""


def in_one_form(plan: Plan, rows: Ints, learner: Learner) -> Learned:
    """Only neighbours count as copies. Equal rows far apart are likelier to be separate cases."""
    weights = of_rows(plan.weights, rows)
    given = Learned(rows, None if weights is None or (weights == 1).all() else weights)
    if not are_repeats(weights):
        return given
    features = [as_numbers(column.field, column.values) for column in plan.features]
    others = [x for x in (plan.target.values, plan.groups, plan.times) if x is not None]
    prints = fingerprints([*features, *others])
    runs = np.cumsum(np.append(False, prints[1:] != prints[:-1]))
    sums = np.bincount(runs[rows], weights).astype(float)
    copies_of_a_row = sums.sum() / np.count_nonzero(sums)
    if copies_of_a_row > _MOST_COPIES:
        return given
    if 1 - 1 / copies_of_a_row <= _FEW_COPIES:
        return _written_out(given)
    firsts = rows[np.sort(np.unique(runs[rows], return_index=True)[1])]
    if are_coarse([column[firsts] for column in features]):
        return _written_out(given)
    # Written out, its own rows would stand among those that tell it when to stop.
    if learner.is_flexible or getattr(learner.settled(int(sums.sum()), 0), "early_stopping", False):
        return Learned(firsts, sums[runs[firsts]])
    learned = _written_out(given)
    return learned._replace(copies=runs[learned.rows])


def are_coarse(features: list[Truth], most_distinct: float = 0.75) -> bool:
    """Whether separate cases often have the same features, so that equal rows are no surprise."""
    return len(distinct(fingerprints(features))) <= most_distinct * len(features[0])


def _written_out(given: Learned) -> Learned:
    if given.weights is None:
        return given
    return Learned(given.rows.repeat(given.weights.astype(np.intp)), None)
