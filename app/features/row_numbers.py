"""Tells the row numbers that programs write beside a table from the columns of the table."""

import re

import numpy as np

from app.tables.columns.column import Column

_ALWAYS = re.compile(r"__index_level_\d+__|row[ ._]?names?", re.IGNORECASE)
_LIKELY = re.compile(
    r"unnamed: ?\d+(\.\d+)?|level_\d+|\.\.\.\d+|index|row[ ._]?(number|num|no)?", re.IGNORECASE
)
_POSSIBLE = re.compile(r"X(\.?\d)?|_c0|#|(?i:(s[lr]?[ ._]*)?n[or]\.?|s/?n|num(ber)?|obs)")


def is_row_number(column: Column, has_no_name: bool, is_alone: bool) -> bool:
    """The less its name says, the more its values must show. `is_alone`: no other feature."""
    if _ALWAYS.fullmatch(column.name):
        return True
    is_likely = has_no_name or _LIKELY.fullmatch(column.name)
    is_possible = _POSSIBLE.fullmatch(column.name) and not is_alone
    if not (is_likely or is_possible) or column.type != "number" or (column.values % 1).any():
        return False
    ordered = np.sort(column.values)
    if is_likely:  # tables that were joined end to end each start again
        counts_up = 2 * np.count_nonzero(np.diff(column.values) == 1) > len(ordered)
        return bool(counts_up or np.diff(ordered).all())
    return bool(ordered[0] in (0, 1) and (np.diff(ordered) == 1).all())
