"""Many timestamps at once. Their days recur, so only those are read one by one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from app.model.arrays import Floats, Ints

_DAY = 86400


class Timestamps(NamedTuple):
    """A column's distinct texts, each cut into its day and its clock."""

    codes: Ints
    """Each row's text."""
    days: list[tuple[str, str]]
    """What stands before the clock, and the offset after it."""
    day_codes: Ints
    minutes: Floats
    """Since midnight. NaN where a text has no clock."""
    seconds: Floats

    def in_days(self, read: Callable[[list[str]], Floats]) -> Floats:
        """For each row, to the last bit, what `read` gives for its text; or else NaN."""
        first, last = (
            np.round(_DAY * read([f"{day} {clock}{offset}" for day, offset in self.days]))
            for clock in ("00:00", "23:59")
        )
        first[last - first != _DAY - 60] = np.nan  # the zone's clocks were changed that day
        values: Floats = (first[self.day_codes] + 60 * self.minutes + self.seconds) / _DAY
        return values.take(self.codes)
