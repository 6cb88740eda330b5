"""Finds the rows of totals that reports put among and below their data."""

from functools import cache

import numpy as np
import polars as pl

from app.model.arrays import Floats
from app.model.values import Spelling
from app.tables.cells import read_numbers
from app.tables.decimals import decimal_mark
from app.tables.layout import is_blank, is_value

_LABEL = (
    r"(?i)^\s*(((grand|sub)[- ]?)?totals?|sum|summe|gesamt(summe)?|totale|totaal|average)"
    r"( \(.*\))?[:\s]*$"
)
_LABEL_COLUMNS = 4


def total_rows(cells: pl.DataFrame, is_first: bool, is_last: bool) -> list[int]:
    """A label such as "Total" is not enough, as it may be a level. The row must also look it."""
    texts = (column for column in cells.get_columns()[:_LABEL_COLUMNS] if column.dtype == pl.String)
    candidates = {row for column in texts for row in column.str.contains(_LABEL).arg_true()}
    if len(candidates) > max(2, len(cells) / 4):
        candidates = set()
    found: list[int] = []

    @cache
    def numbers(column: int) -> Floats:
        spelling = Spelling("," if decimal_mark(cells[:, column]) == "," else ".")
        return np.nan_to_num(read_numbers(cells[:, column], spelling).values)

    @cache
    def is_usually_filled(column: int) -> bool:
        sample = cells[:200, column].cast(pl.String).to_list()
        return len(sample) > 2 and sum(map(is_blank, sample)) <= max(1, len(sample) / 4)

    def adds_up(row: int, column: int) -> bool:
        above, value = np.delete(numbers(column)[:row], found), numbers(column)[row]
        if not is_first and len(above) > 100 and value > abs(above).sum():
            return True  # the rest of its terms were in earlier batches
        runs = above, numbers(column)[found[-1] + 1 if found else 0 : row]
        return any(
            np.count_nonzero(run) > 2 and abs(run.sum() - value) < 1e-6 * abs(value) for run in runs
        )

    for row in sorted({*candidates, *[len(cells) - 1] * is_last}):
        filled = {
            i: cell
            for i, cell in enumerate(cells[row].cast(pl.String).row(0))
            if not is_blank(cell)
        }
        values = [i for i, cell in filled.items() if is_value(cell)]
        if not values or len(filled) - len(values) > 1:
            continue
        has_gap = any(i not in filled and is_usually_filled(i) for i in range(cells.width))
        if row in candidates:
            label = next(i for i in filled if i not in values) if len(filled) > len(values) else 0
            among_values = row > 0 and is_value(str(cells[row - 1, label]))
            is_total = has_gap or among_values or any(adds_up(row, i) for i in values)
        else:
            is_total = (len(values) > 1 or (has_gap and row > 20)) and all(
                adds_up(row, i) for i in values
            )
        if is_total:
            found.append(row)
    return found
