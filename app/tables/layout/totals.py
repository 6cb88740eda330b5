"""Finds the rows of totals that reports put among and below their data."""

from collections import Counter

import numpy as np
import polars as pl

from app.model.arrays import Floats, Ints
from app.model.values import Spelling
from app.tables.cells import read_numbers
from app.tables.decimals import decimal_mark
from app.tables.layout.header import is_blank, is_value

_LABEL = (
    r"(?i)^\s*((.* |sub-?)?totals?|sum|summe|gesamt(summe)?|totale|totaal|average)( \(.*\))?[:\s]*$"
)
_LABEL_COLUMNS = 4
_FOOTER_ROWS = 4


def total_rows(cells: pl.DataFrame, is_first: bool, is_last: bool) -> list[int]:
    """A label such as "Total" is not enough, as it may be a level. The row must also look it."""
    labels: dict[int, int] = {}
    for place, column in enumerate(cells.get_columns()[:_LABEL_COLUMNS]):
        if column.dtype == pl.String:
            labels |= dict.fromkeys(column.str.contains(_LABEL).arg_true().to_list(), place)
    batch, misses = _Batch(cells, is_first, is_last), Counter[int]()
    for row in sorted({*labels, *[len(cells) - 1] * is_last}):
        label = labels.get(row)
        # After a few misses the word is plainly a level, and only the footer is worth a look.
        if label is None or misses[label] < 3 or batch.is_footer(row):
            if batch.is_total(row, label):
                batch.found.append(row)
            elif label is not None:
                misses[label] += 1
    return batch.found


class _Batch:
    def __init__(self, cells: pl.DataFrame, is_first: bool, is_last: bool) -> None:
        self.cells, self.is_first, self.is_last = cells, is_first, is_last
        self.found: list[int] = []
        self._running: dict[int, tuple[Floats, Floats, Ints]] = {}

    def is_footer(self, row: int) -> bool:
        return self.is_last and row >= len(self.cells) - _FOOTER_ROWS

    def is_total(self, row: int, label: int | None) -> bool:
        texts = self.cells[row].cast(pl.String).row(0)
        filled = [i for i, text in enumerate(texts) if not is_blank(text)]
        values = [i for i in filled if is_value(texts[i])]

        def has_gap() -> bool:
            return any(i not in filled and self._is_usually_filled(i) for i in range(len(texts)))

        def has_only_new_words() -> bool:
            return all((self.cells[:, i] == texts[i]).sum() == 1 for i in filled if i not in values)

        if label is None:
            return (
                bool(values)
                and all(self._adds_up(row, i) for i in values)
                and (len(values) > 1 or (row > 20 and has_gap()))
                and has_only_new_words()
            )
        if any(self._adds_up(row, i) for i in values):
            return True
        among_values = row > 0 and is_value(str(self.cells[row - 1, label]))
        return (
            bool(values)
            and self.is_footer(row)
            and has_only_new_words()
            and (among_values or has_gap())
        )

    def _is_usually_filled(self, column: int) -> bool:
        sample = self.cells[:200, column].cast(pl.String).to_list()
        return len(sample) > 2 and sum(map(is_blank, sample)) <= max(1, len(sample) / 4)

    def _adds_up(self, row: int, column: int) -> bool:
        """Whether the cell is the sum of all the data above, or of that since the last total."""
        if column not in self._running:
            cells = self.cells[:, column]
            spelling = Spelling("," if decimal_mark(cells) == "," else ".")
            read = np.nan_to_num(read_numbers(cells, spelling).values)
            self._running[column] = (
                read,
                np.cumsum(np.append(0, read)),
                np.cumsum(np.append(0, read != 0)),
            )
        numbers, sums, terms = self._running[column]
        value = numbers[row]
        for start in {0, self.found[-1] + 1 if self.found else 0}:
            earlier = 0 if start or not self.is_footer(row) else numbers[self.found].sum()
            total = sums[row] - sums[start] - earlier
            if terms[row] - terms[start] > 2 and abs(total - value) < 1e-6 * abs(value):
                return True
        # In a later batch, the rest of its terms have gone by.
        may_be_partial = not self.is_first and self.is_footer(row) and row > 100
        return may_be_partial and bool(value > abs(numbers[:row]).sum())
