"""Notices a time series that was split at random, and gives its score on later rows too."""

from collections.abc import Iterator

import numpy as np

from app.errors import Finding, finding, quoted
from app.evaluation.metrics import Scored
from app.tables.columns.column import Column
from app.tables.columns.names import named_as_time
from app.training.fitting import FittedModel
from app.training.plan import Plan
from app.training.rescoring import clear_fall, headline, headline_name, score_on_later_rows

_FEWEST_TIMES = 10
_IN_ORDER = 0.9
_ROWS = 2000


def later_row_findings(plan: Plan, fitted: FittedModel, test: Scored | None) -> Iterator[Finding]:
    """Where the default can't be sure: a number that may be a time, or dates roughly in order."""
    if test is None or plan.times is not None or plan.spec.split_by:
        return
    time = next(filter(_is_time_in_order, plan.features), None)
    if time is None or (score := headline(test)) is None:
        return
    times = np.where(time.missing, np.nanmin(time.values), time.values)
    later = score_on_later_rows(plan, fitted, times)
    if later is not None and later < score - clear_fall(plan):
        yield finding(
            "later_rows",
            f"{headline_name(plan)} is {score:.2f} among rows of the same period, but {later:.2f} "
            f"on later ones by {quoted(time.name)}. If it will be asked about later rows, train "
            f"with split_by={time.name}.",
            [time.name],
        )


def _is_time_in_order(column: Column) -> bool:
    if not (column.type == "date" or (column.type == "number" and named_as_time(column.name))):
        return False
    values = column.values[:: len(column.values) // _ROWS + 1]
    distinct, ranks = np.unique(values[~np.isnan(values)], return_inverse=True)
    if len(distinct) < _FEWEST_TIMES:
        return False
    return bool(abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) >= _IN_ORDER)
