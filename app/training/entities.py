"""Notices a score that rests on knowing each shop or school, and gives that for new ones too."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from app.errors import Finding, finding, quoted
from app.evaluation.metrics import Scored
from app.features.selection import FEWEST_ENTITIES
from app.model.arrays import Floats, Ints
from app.model.fields import UNSEEN
from app.results.reports import Diagnosis
from app.tables.columns.column import Column
from app.tables.columns.names import named_as_key
from app.training.fitting import FittedModel
from app.training.plan import Plan
from app.training.rescoring import Check, clear_fall, headline, headline_name, score_on_new_groups

_MOST_CHECKED = 2
_ROWS, _MOST_COLUMNS = 2000, 50
_FEWEST_TRAITS = 3
_SLIPS = 0.2


def entity_checks(
    plan: Plan, fitted: FittedModel, diagnosis: Diagnosis, test: Scored | None
) -> Iterator[Check]:
    if test is None or (score := headline(test)) is None:
        return
    columns, least = {column.name: column for column in plan.features}, clear_fall(plan) / 2
    falls = diagnosis["permutation_importance"]["columns"]
    # Other columns may tell the same entities apart, and then a shuffle shows only part of it.
    leant_on = [x["column"] for x in falls if x["mean"] >= least / 2 or named_as_key(x["column"])]
    ranked = [columns[x["column"]] for x in falls if x["column"] != plan.group_name]
    marking = [] if fitted.model.scorer.is_linear else _marking(ranked, fitted.rows[:_ROWS])
    keys = [x for x in ranked if (x.name in leant_on or x in marking) and _is_key(x)]
    if not any(x in marking for x in keys):  # else that one is the entity's own name
        keys += [x for x in marking if x.name in leant_on][:1]

    def check(name: str, groups: Ints) -> Finding | None:
        unseen = score_on_new_groups(plan, fitted, groups)
        if unseen is None or not unseen < score - least:
            return None
        return finding(
            "repeated_entities",
            f"{headline_name(plan)} is {score:.2f} for values of {quoted(name)} that the "
            f"model has seen, but {unseen:.2f} for new ones. If it will meet new ones, train "
            f"with group_by={name}.",
            [name],
        )

    for key in keys[:_MOST_CHECKED]:
        yield partial(check, key.name, key.groups)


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


def _marking(columns: list[Column], rows: Ints) -> list[Column]:
    """The numbers whose rows share other traits too, as one teacher's courses do."""
    columns = [column for column in columns if column.type != "text"][:_MOST_COLUMNS]
    values = np.nan_to_num([column.values[rows] for column in columns], nan=np.inf)
    return [x for i, x in enumerate(columns) if x.type == "number" and _has_traits(values, i)]


def _has_traits(values: Floats, place: int) -> bool:
    """Whether other columns of [column, row] change with this one, and hardly ever without it."""
    if not FEWEST_ENTITIES <= len(np.unique(values[place])) <= values.shape[1] / 2:
        return False
    ordered = values.take(values[place].argsort(), axis=1)
    changes = ordered[:, 1:] != ordered[:, :-1]
    total, alone = (np.count_nonzero(x, axis=1) for x in (changes, changes & ~changes[place]))
    are_traits = (total >= FEWEST_ENTITIES / 2) & (alone <= _SLIPS * total)
    return bool(np.count_nonzero(are_traits) > _FEWEST_TRAITS)
