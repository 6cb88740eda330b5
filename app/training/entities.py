"""Notices a score that rests on knowing each shop or school, and gives that for new ones too."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from app.errors import Finding, finding, quoted
from app.evaluation.metrics import Scored
from app.features.selection import FEWEST_ENTITIES
from app.model.fields import UNSEEN
from app.results.reports import Diagnosis
from app.tables.columns.column import Column
from app.tables.columns.names import named_as_key
from app.training.fitting import FittedModel
from app.training.plan import Plan
from app.training.rescoring import clear_fall, headline, headline_name, score_on_new_groups

_MOST_CHECKED = 2
_ROWS = 2000
_FEWEST_TRAITS = 3


def entity_findings(
    plan: Plan, fitted: FittedModel, diagnosis: Diagnosis, test: Scored | None
) -> Iterator[Finding]:
    if test is None or (score := headline(test)) is None:
        return
    columns, least = {column.name: column for column in plan.features}, clear_fall(plan) / 2
    falls = diagnosis["permutation_importance"]["columns"]
    # Other columns may tell the same entities apart, and then a shuffle shows only part of it.
    leant_on = [
        columns[each["column"]]
        for each in falls
        if each["mean"] >= least / 2 or named_as_key(each["column"])
    ]
    keys = (
        column
        for column in leant_on
        if column.name != plan.group_name and (_is_key(column) or _marks_one(column, plan, fitted))
    )
    for key in islice(keys, _MOST_CHECKED):
        unseen = score_on_new_groups(plan, fitted, key.groups)
        if unseen is not None and unseen < score - least:
            yield finding(
                "repeated_entities",
                f"{headline_name(plan)} is {score:.2f} for values of {quoted(key.name)} that the "
                f"model has seen, but {unseen:.2f} for new ones. If it will meet new ones, train "
                f"with group_by={key.name}.",
                [key.name],
            )


def _is_key(column: Column) -> bool:
    """By its type or name; or a whole number whose rows stand together, as a panel's do."""
    values = column.values
    is_plain = column.type in ("category", "code") or named_as_key(column.name)
    if not is_plain and (column.type != "number" or (np.floor(values) != values).any()):
        return False
    has_codes = values.dtype.kind == "i"
    count = np.count_nonzero(np.bincount(values - UNSEEN)) if has_codes else len(np.unique(values))
    stand_together = int(np.count_nonzero(values[1:] != values[:-1])) < count
    return bool((is_plain or stand_together) and FEWEST_ENTITIES <= count <= len(values) / 2)


def _marks_one(column: Column, plan: Plan, fitted: FittedModel) -> bool:
    """Whether rows that share this number share other traits too, as one teacher's courses do."""
    if column.type != "number" or fitted.model.scorer.is_linear:  # a line learns none by heart
        return False
    rows = fitted.rows[:_ROWS][np.argsort(column.values[fitted.rows[:_ROWS]])]
    goes_on = np.diff(column.values[rows]) == 0
    if not FEWEST_ENTITIES <= np.count_nonzero(~goes_on) <= len(rows) / 2:
        return False
    changes = (x.values[rows[1:]] != x.values[rows[:-1]] for x in plan.features if x is not column)
    traits = sum(each.sum() >= FEWEST_ENTITIES / 2 and not each[goes_on].any() for each in changes)
    return bool(traits >= _FEWEST_TRAITS)
