"""Tells a few strays among numbers or dates from the levels of a category."""

from collections.abc import Sequence

import numpy as np

from app.model.fields import Field
from app.tables.columns.at_once import cast_plain
from app.tables.columns.cells import NumberCells, TextCells
from app.tables.columns.column import Column

_STRAY_SHARE = 0.05
_MOST_KINDS = 20


def is_mostly_read(column: Column) -> bool:
    cells, bad_rows = column.cells, column.reading.bad_rows
    if isinstance(cells, NumberCells) or not len(bad_rows):
        return True
    words = cells.codes[bad_rows]
    if column.type == "number":  # infinity is a number, though none to learn from
        words = words[np.isnan(cast_plain(cells.texts))[words]]
    read = int(np.isfinite(column.values).sum()) + len(bad_rows) - len(words)
    if len(words) < _STRAY_SHARE * (len(words) + read):
        return True
    kinds = len(np.unique(words))
    has_values = len(words) < read and len(np.unique(column.values)) > max(12, 5 * kinds)
    return has_values and kinds <= _MOST_KINDS


def is_ruled_out(fields: Sequence[Field], cells: TextCells) -> bool:
    """Whether the first texts show that none of these fields would read it mostly.

    That spares the rest of a column of ids such as 17-000003, which look like dates.
    """
    kinds = words = 0
    for place, (text, count) in enumerate(zip(cells.texts, cells.counts, strict=True)):
        if place > 2 * (kinds + _MOST_KINDS):
            break
        if all(field.wanted_for(text) for field in fields) and not _is_float(text):
            kinds, words = kinds + 1, words + count
        if kinds > _MOST_KINDS and words >= _STRAY_SHARE * len(cells):
            return True
    return False


def _is_float(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
