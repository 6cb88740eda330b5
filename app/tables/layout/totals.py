"""Finds the rows of totals that reports put among and below their data.

A label such as "Total" is not enough, as it may be a level; nor is a sum, which may be chance.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from app.model.arrays import Floats, Ints, Mask
from app.model.values import folded, number_text, read_number
from app.tables.layout.body import is_blank, is_value
from app.tables.layout.header import Layout
from app.tables.source import Batch

_LABEL = (
    r"(?i)^\s*((.* |sub-?)?totals?|sum|summe|gesamt(summe)?|totale|totaal|average)( \(.*\))?[:\s]*$"
)
_PART_OF_A_LABEL = "(?i)tota|sum|gesamt|average"
_LABEL_COLUMNS = 4
_FOOTER_ROWS = 4
_ENDING_ROWS = 100
_MISSES_OF_A_LEVEL = 3

Label = tuple[int, str]
"""Its column, and its folded text."""


def find_totals(data: Iterable[Batch], layout: Layout) -> Ints:
    """The lines that hold totals."""
    ending, sums = Ending(layout.decimal), _Sums(len(layout.names))
    hits: defaultdict[Label, list[int]] = defaultdict(list)
    misses: Counter[Label] = Counter()
    for batch in data:
        if not len(batch.lines):
            continue
        ending.add(batch)
        numbers, start = _numbers(batch.cells, ending.decimal), 0
        for row, label in _labels(batch.cells):
            if misses[label] >= len(hits[label]) + _MISSES_OF_A_LEVEL:
                continue
            sums.add(numbers[start:row])
            if "average" not in label[1] and _is_labelled_total(numbers[row], sums):
                hits[label].append(int(batch.lines[row]))
                sums.end_section()
                start = row + 1
            else:
                misses[label] += 1
                start = row
        sums.add(numbers[start:])
    lines = {line for label, found in hits.items() if len(found) >= misses[label] for line in found}
    lines |= set(ending.footer_lines(misses))
    if ending.stands_out() and ending.lines[-1] not in lines and _ends_in_totals(ending, sums):
        lines.add(int(ending.lines[-1]))
    return np.array(sorted(lines), np.intp)


def has_labels(cells: pl.DataFrame) -> bool:
    # One search through each column's joined text is several times faster than one for each cell.
    joined = pl.col(pl.String).str.join().str.contains(_PART_OF_A_LABEL)
    found = cells[:, :_LABEL_COLUMNS].select(joined)
    return any(column[0] for column in found) and bool(_labels(cells))


def _labels(cells: pl.DataFrame) -> list[tuple[int, Label]]:
    """Each row that has a label, in order."""
    labels = {}
    for place, column in enumerate(cells.get_columns()[:_LABEL_COLUMNS]):
        rows = column.cast(pl.String).str.contains(_LABEL).arg_true()
        for row, text in zip(rows, column.gather(rows), strict=True):
            labels[row] = (place, folded(text))
    return sorted(labels.items())


def _numbers(cells: pl.DataFrame, decimal: str) -> Floats:
    """The cells as a matrix, with 0 for whatever is no number."""
    texts = pl.concat(cells.get_columns()).str.strip_chars(" ")
    plain = texts if decimal == "." else texts.str.replace_many([".", ","], ["_", "."])
    numbers = plain.cast(pl.Float64, strict=False)
    rest = texts.filter(numbers.is_null())
    rest = rest.filter(rest.str.contains(r"^[^\pL:]*\d[^\pL:]*$")).unique()
    read = {text: read_number(text, decimal) or read_number(text, ".") or 0.0 for text in rest}
    if read:
        numbers = numbers.fill_null(texts.replace_strict(read, default=0, return_dtype=pl.Float64))
    matrix = numbers.to_numpy().reshape(cells.width, cells.height).T
    return np.where(abs(matrix) < 1e100, matrix, 0.0)


class _Sums:
    """Each column's sum and count of terms: of all the data, and of that since the last total."""

    def __init__(self, width: int) -> None:
        self._sums = np.zeros((2, width))
        self._terms = np.zeros((2, width))

    def add(self, numbers: Floats) -> None:
        self._sums += numbers.sum(axis=0)
        self._terms += np.count_nonzero(numbers, axis=0)

    def remove(self, row: Floats) -> None:
        self._sums -= row
        self._terms -= row != 0

    def end_section(self) -> None:
        self._sums[1] = self._terms[1] = 0

    def matches(self, row: Floats) -> Mask:
        """Which of a row's numbers are one of the two sums."""
        return np.asarray(self._equal(row, least_terms=3).any(axis=0))

    def is_beyond_chance(self, row: Floats, least_digits: int) -> bool:
        """Whether a row matches sums of many terms, or in many digits."""
        digits = [re.sub(r"\D", "", number_text(n)).strip("0") for n in row[self.matches(row)]]
        return bool(self._equal(row, least_terms=10).any()) or len("".join(digits)) >= least_digits

    def _equal(self, row: Floats, least_terms: int) -> Mask:
        return (abs(self._sums - row) < 1e-6 * abs(row)) & (self._terms >= least_terms)


def _is_labelled_total(row: Floats, sums: _Sums) -> bool:
    matches = sums.matches(row)
    if not matches.any():
        return False
    return bool(matches[row != 0].all()) or sums.is_beyond_chance(row, least_digits=3)


def _ends_in_totals(ending: "Ending", sums: _Sums) -> bool:
    """Without a label, all of the last row's numbers must be sums."""
    row = _numbers(ending.cells[-1:], ending.decimal)[0]
    sums.remove(row)
    if not sums.matches(row)[row != 0].all():
        return False
    has_gap = ending.has_gap(len(ending.lines) - 1)
    if np.count_nonzero(row) == 1:
        return has_gap and len(ending.lines) > 21
    return has_gap or sums.is_beyond_chance(row, least_digits=4)


class Ending:
    """The last rows of the data so far. There are always as many, whatever the batches' size."""

    def __init__(self, decimal: str) -> None:
        self.decimal = decimal
        self.cells = pl.DataFrame()
        self.lines: Ints = np.empty(0, np.intp)

    def add(self, data: Batch) -> None:
        last = data.cells.tail(_ENDING_ROWS).cast(pl.String)
        self.cells = pl.concat([self.cells, last]).tail(_ENDING_ROWS)
        self.lines = np.append(self.lines, data.lines[-_ENDING_ROWS:])[-_ENDING_ROWS:]

    def stands_out(self) -> bool:
        """Whether the last row could be totals, as far as these rows tell."""
        if len(self.lines) < 2:
            return False
        sizes = abs(_numbers(self.cells, self.decimal))
        above, last = sizes[:-1], sizes[-1]
        are_large = last > np.maximum(above.max(axis=0), 3 * above.mean(axis=0))
        is_short = len(self.lines) < _ENDING_ROWS  # where terms of both signs may well cancel
        is_large = is_short or 2 * are_large.sum() >= np.count_nonzero(last)
        return bool(last.any() and is_large) and self._has_only_new_words(len(self.lines) - 1)

    def footer_lines(self, misses: Counter[Label]) -> Iterator[int]:
        """The last few rows need no sums, if their label is unique and they are unlike the data."""
        for row, label in _labels(self.cells):
            if row >= max(1, len(self.lines) - _FOOTER_ROWS) and misses[label] == 1:
                has_values = any(is_value(cell or "") for cell in self.cells.row(row))
                is_among_values = is_value(self.cells[row - 1, label[0]] or "")
                is_unlike = is_among_values or self.has_gap(row)
                if has_values and is_unlike and self._has_only_new_words(row):
                    yield int(self.lines[row])

    def has_gap(self, row: int) -> bool:
        """Whether the row leaves a column blank that is usually filled."""
        return len(self.lines) > 2 and any(
            is_blank(column[row]) and sum(map(is_blank, column)) <= max(1, len(column) / 4)
            for column in self.cells
        )

    def _has_only_new_words(self, row: int) -> bool:
        return all(
            is_blank(cell)
            or is_value(cell)
            or re.match(_LABEL, cell)
            or (column == cell).sum() == 1
            for cell, column in zip(self.cells.row(row), self.cells, strict=True)
        )
