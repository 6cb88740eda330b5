"""What a table's columns hold, by which a row above them is judged."""

import re
from collections import Counter
from statistics import median_low

from app.model.dates import read_date
from app.model.values import MISSING_WORDS, folded, read_number, shown

_ROWS_FOR_TYPES = 25
_MAY_BE_VALUE = re.compile(r"^\W*\d|^[a-z]{3}.*\d")
"""Spares names such as x1 the slow tests: a month or a weekday has three letters or more."""
_PLAIN = re.compile(r"-?\d{1,20}(\.\d+)?", re.ASCII)


def is_value(cell: str) -> bool:
    """Whether a cell holds a number or date in any spelling."""
    if _PLAIN.fullmatch(cell):
        return True
    if not _MAY_BE_VALUE.search(folded(cell)):
        return False
    return any(read_number(cell, mark) is not None for mark in ".,") or any(
        read_date(folded(cell), order) is not None for order in ("dmy", "mdy")
    )


def is_blank(cell: str | None) -> bool:
    """Empty, or a dash that stands for empty."""
    return not shown(cell or "").strip("-–—=_ ")


def used_width(cells: list[str]) -> int:
    return next((i for i in range(len(cells), 0, -1) if shown(cells[i - 1])), 0)


def usual_width(rows: list[list[str]]) -> int:
    """The commonest number of cells in a row. On a tie the later rows decide, as titles lead."""
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]


def _count_filled(cells: list[str]) -> int:
    return sum(bool(shown(cell)) for cell in cells)


class Body:
    def __init__(self, rows: list[list[str]], na_values: list[str]) -> None:
        width = usual_width(rows)
        self.rows = [row for row in rows if len(row) == width]
        self.width = max(map(used_width, self.rows))
        self._missing = MISSING_WORDS | set(map(folded, na_values))
        self._usually_filled = median_low(map(_count_filled, self.rows[-50:]))
        self.value_columns = {place for place in range(self.width) if self._holds_values(place)}

    def _holds_values(self, place: int) -> bool:
        below = (self.rows[1:] or self.rows)[-_ROWS_FOR_TYPES:]
        present = [row[place] for row in below if folded(row[place]) not in self._missing]
        return bool(present) and 2 * sum(map(is_value, present)) >= len(present)

    def decimal_mark(self) -> str:
        """The mark under which more cells are numbers, and the point if there is no telling."""
        cells = [cell for row in self.rows[-_ROWS_FOR_TYPES:] for cell in row if "," in cell]
        return max(".,", key=lambda mark: sum(read_number(c, mark) is not None for c in cells))

    def values(self, cells: list[str]) -> list[str]:
        """The numbers and dates that stand where the rows below have theirs."""
        return [cell for i, cell in enumerate(cells) if i in self.value_columns and is_value(cell)]

    def words(self, cells: list[str]) -> list[str]:
        """The words that stand where the rows below have numbers or dates."""
        over = [cell for i, cell in enumerate(cells) if i in self.value_columns]
        return [cell for cell in over if folded(cell) not in self._missing and not is_value(cell)]

    def _are_new_levels(self, cells: list[str]) -> list[bool]:
        """For each text column that repeats its levels, whether this row's is a new one."""
        # A header may recur where exports were pasted together, but its names are all distinct.
        if len(set(cells)) == len(cells) and self.rows.count(cells) <= 1 + len(self.rows) // 10:
            others = [row for row in self.rows if row != cells]
        else:
            others = self.rows[1:]
        are_new = []
        for place, cell in enumerate(cells[: self.width]):
            if place not in self.value_columns and shown(cell):
                levels = set(map(folded, {row[place] for row in others}))
                if folded(cell) in levels:
                    are_new.append(False)
                elif 4 * len(levels) <= len(others):
                    are_new.append(True)
        return are_new

    def is_sparse(self, cells: list[str]) -> bool:
        is_lone_cell = len(cells) == 1 and self.width > 1
        return is_lone_cell or 2 * _count_filled(cells) < self._usually_filled

    def is_data(self, cells: list[str]) -> bool:
        return _count_filled(cells) >= self._usually_filled and not self.is_header(cells)

    def is_header(self, cells: list[str]) -> bool:
        numbers = [shown(cell) for cell in self.values(cells)]
        if _counts_up(numbers):
            return True
        are_new = self._are_new_levels(cells)
        if words := self.words(cells):  # unless it is a row of data with a stray word in it
            has_known_levels = bool(are_new) and not any(are_new) and len(words) == 1
            has_fractions = any(re.search(r"\d[.,]\d+$", number) for number in numbers)
            return not (has_known_levels or has_fractions)
        if numbers:
            return bool(are_new) and all(are_new)
        return 2 * sum(are_new) >= len(are_new)

    def describes_columns(self, cells: list[str]) -> bool:
        """Whether a row under the header holds units, a rule, or a survey's questions."""
        if all(map(is_blank, cells)):
            return True
        words, are_new = self.words(cells), self._are_new_levels(cells)
        is_bound = any(re.match(r"\s*[<>~≤≥]", word) for word in words)  # <0.5 is a measurement
        if self.values(cells) or is_bound or not all(are_new):
            return False
        questions = [
            cell for cell in cells if cell.rstrip().endswith("?") and len(cell.split()) > 1
        ]
        if are_new and 2 * len(questions) >= len(cells):
            return True
        if not words:
            return False
        if len(words) > 1 and len(words) == len(self.value_columns):
            return True
        texts = [cell for i, cell in enumerate(cells[: self.width]) if i not in self.value_columns]
        return all(map(is_blank, texts)) if texts else words[0].strip()[0] in "(["


def _counts_up(cells: list[str]) -> bool:
    """Whether these are the names 0, 1, 2, 3, … or a run of years."""
    if len(cells) < 2 or not re.fullmatch(r"0|(19|20)\d\d", cells[0]):
        return False
    start = int(cells[0])
    return cells == [str(start + i) for i in range(len(cells))] and (start > 0 or len(cells) > 3)
