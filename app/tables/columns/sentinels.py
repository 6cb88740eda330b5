"""Finds numbers such as -999 that a program wrote where it had no value."""

import re
from typing import NamedTuple

import numpy as np

from app.errors import counted, quoted
from app.model.arrays import Floats
from app.model.values import number_text

_NINES = re.compile(r"-9+[78]?(\.9+)?|99+[78]?(\.9+)?|9\.99+|-?(777+|888+)")
_ROUND = re.compile(r"-[1-9]00+|-32768|-2147483648|2147483647|65535|32767")
_FEWEST_ROWS = 3
_MOST_CODES = 3
_MANY_VALUES = 10


class Sentinel(NamedTuple):
    value: float
    rows: int
    rest: tuple[float, float]
    """The lowest and the highest of the other values."""
    is_clear: bool
    """Else it could well be a cap or a state."""

    def described(self, column: str) -> str:
        value, (low, high) = number_text(self.value), self.rest
        return (
            f"Column {quoted(column)} has {value} in {counted(self.rows, 'row')}, and otherwise "
            f"lies between {low:g} and {high:g}. If it means missing, send the file with "
            f"na_values={value}; if it is a real value, with na_values=[]."
        )


def find_sentinel(values: Floats) -> Sentinel | None:
    ends = np.fmin.reduce(values), np.fmax.reduce(values)
    found = (_at_end(values, float(end), sign) for end, sign in zip(ends, (-1, 1), strict=True))
    return max(filter(None, found), key=lambda sentinel: sentinel.is_clear, default=None)


def _is_code(value: float) -> bool:
    text = number_text(value)
    return bool(_NINES.fullmatch(text) or _ROUND.fullmatch(text))


def _at_end(values: Floats, end: float, sign: int) -> Sentinel | None:
    if not (_is_code(end) or (end % 1 == 0 and end != 0)):
        return None
    if (rows := int(np.count_nonzero(values == end))) < _FEWEST_ROWS:
        return None
    rest = values[sign * values < sign * end]
    for _ in range(_MOST_CODES - 1):  # surveys have several, such as 997, 998 and 999
        if len(rest) and _is_code(nearest := sign * float((sign * rest).max())):
            rest = rest[rest != nearest]
    if not len(rest):
        return None
    low, high = float(rest.min()), float(rest.max())
    span = high - low or max(abs(low), 1)
    gap = (low - end if sign < 0 else end - high) / span
    # Amounts that are otherwise never negative make a negative one stand out, however near.
    is_alone_below_zero = end < 0 <= low
    if end < 0 and sign < 0:
        is_clear = (_is_code(end) and (is_alone_below_zero or gap > 1)) or (
            gap > 5 and end < -1 and is_alone_below_zero
        )
    else:
        is_clear = _is_code(end) and gap > 3 and rows < len(rest)
    is_odd = gap > 5 or (gap > 1 and _is_code(end)) or (is_alone_below_zero and low > 0.2 * span)
    if not ((is_clear or is_odd) and _stands_apart(end, np.unique(rest))):
        return None
    return Sentinel(end, rows, (low, high), is_clear)


def _stands_apart(end: float, others: Floats) -> bool:
    """Among a few values, such as the prices of three plans, a far one is just another."""
    is_scale = len(others) > 1 and bool((np.diff(others) == 1).all())
    return len(others) >= _MANY_VALUES or (_is_code(end) and (end < 0 or is_scale))
