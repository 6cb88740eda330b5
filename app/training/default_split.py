"""Notices rows in the order of a date. A model of such rows will be asked about later ones."""

import numpy as np

from app.model.arrays import Floats, Ints
from app.tables.columns.column import Column
from app.tables.places import Places

_FEWEST_TIMES = 10
_MOST_STEPS_BACK = 0.02
"""A few slips, or one run of dates for each shop, are an order all the same."""
_MOST_MISSING = 0.2


def time_order(features: list[Column], rows: Ints, places: Places) -> tuple[Column, Floats] | None:
    """The column, and each row's time. A row without one takes it from its neighbours."""
    for column in features:
        if column.type != "date" or column.missing[rows].mean() > _MOST_MISSING:
            continue
        known = rows[~column.missing[rows]]
        steps = np.diff(column.values[known])
        # A sample skips from one shop's run of dates to another's, but not between neighbours.
        if _is_ordered(steps) or _is_ordered(steps[np.diff(places.positions[known]) == 1]):
            return column, np.interp(np.arange(len(column.values)), known, column.values[known])
    return None


def _is_ordered(steps: Floats) -> bool:
    back, forth = sorted((np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)))
    return bool(forth >= _FEWEST_TIMES - 1 and back <= _MOST_STEPS_BACK * forth)
