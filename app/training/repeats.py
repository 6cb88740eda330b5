"""A row of weight 2 and the same row twice say the same, but would fall into folds and batches
differently. So a learner that draws rows at random gets both in one form."""

import numpy as np

from app.evaluation.seen import as_numbers, chance_of_a_match, fingerprints
from app.model.arrays import Floats, Ints
from app.model.weights import are_repeats, of_rows
from app.training.plan import Plan

_MOST_ADDED_CELLS = 2e6
_FEW_COPIES = 0.05
"""As a share of the rows. So few do no harm on both sides of a fold."""


def in_one_form(plan: Plan, rows: Ints, may_merge: bool) -> tuple[Ints, Floats | None]:
    """The rows to learn from, of which some may come twice, and their weights."""
    weights = of_rows(plan.weights, rows)
    if not are_repeats(weights):
        return rows, weights
    if may_merge and (merged := _copies_merged(plan, rows, weights)):
        return merged
    if weights is None or (weights.sum() - len(rows)) * len(plan.features) > _MOST_ADDED_CELLS:
        return rows, weights
    return rows.repeat(weights.astype(np.intp)), None


def _copies_merged(plan: Plan, rows: Ints, weights: Floats | None) -> tuple[Ints, Floats] | None:
    """A fold that is judged by copies of its own rows would learn them by heart.

    None if copies are few, or if the columns are so coarse that rows are equal by chance.
    """
    columns = [as_numbers(column.field, column.values) for column in plan.features]
    columns += [x for x in (plan.target.values, plan.groups, plan.times) if x is not None]
    prints = fingerprints(columns)[rows]
    total, ordered = len(rows) if weights is None else weights.sum(), np.sort(prints)
    share_of_copies = 1 - (1 + np.count_nonzero(np.diff(ordered))) / total
    if share_of_copies <= _FEW_COPIES:
        return None
    _, firsts, kinds = np.unique(prints, return_index=True, return_inverse=True)
    order = firsts.argsort()
    distinct, sums = rows[firsts[order]], np.bincount(kinds, weights)[order].astype(float)
    drawn = np.random.default_rng(0).choice(distinct, 10_000, p=sums / total)
    is_chance = share_of_copies <= 3 * chance_of_a_match(columns, drawn, ordered)
    return None if is_chance else (distinct, sums)
