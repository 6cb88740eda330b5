"""Notices a time series that was split at random, and gives its score on later rows too."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from app.errors import Finding, finding, quoted
from app.evaluation.metrics import Scored, ScoreName
from app.model.arrays import Floats
from app.tables.columns.column import Column
from app.tables.columns.names import named_as_time
from app.training.fitting import FittedModel
from app.training.plan import Plan
from app.training.rescoring import Check, clear_fall, headline, later_rows

_FEWEST_TIMES = 10
_IN_ORDER = 0.9
_ROWS = 2000
_LARGER_ERROR = 1.5


def later_row_checks(plan: Plan, fitted: FittedModel, test: Scored | None) -> Iterator[Check]:
    """Where the default can't be sure: a number that may be a time, or dates roughly in order."""
    if test is None or plan.times is not None or plan.spec.split_by:
        return
    time = next(filter(_is_time_in_order, plan.features), None)
    if time is not None:
        times = np.where(time.missing, np.nanmin(time.values), time.values)
        yield partial(_check, plan, fitted, test, time.name, times)


def _check(
    plan: Plan, fitted: FittedModel, test: Scored, column: str, times: Floats
) -> Finding | None:
    later = later_rows(plan, fitted, times)
    if later is None or not _is_clearly_worse(plan, later, test):
        return None
    name: ScoreName = "auc" if test.classes else "rmse"  # R² falls with the target's spread
    return finding(
        "later_rows",
        f"{name.upper()} is {test.score(name, None):.3g} among rows of the same period, but "
        f"{later.score(name, None):.3g} on later ones by {quoted(column)}. If it will be "
        f"asked about later rows, train with split_by={column}.",
        [column],
    )


def _is_clearly_worse(plan: Plan, later: Scored, test: Scored) -> bool:
    """By enough to matter, and so that the two intervals lie apart."""
    if test.classes:
        lower, higher = later.auc_interval, test.auc_interval
        matters = (headline(later) or 0) < (headline(test) or 0) - clear_fall(plan)
    else:
        lower, higher = test.rmse_interval, later.rmse_interval
        matters = (later.score("rmse", None) or 0) > _LARGER_ERROR * (test.score("rmse", None) or 0)
    return bool(matters and lower and higher and lower[1] < higher[0])


def _is_time_in_order(column: Column) -> bool:
    if not (column.type == "date" or (column.type == "number" and named_as_time(column.name))):
        return False
    values = column.values[:: len(column.values) // _ROWS + 1]
    distinct, ranks = np.unique(values[~np.isnan(values)], return_inverse=True)
    if len(distinct) < _FEWEST_TIMES:
        return False
    return bool(abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) >= _IN_ORDER)
