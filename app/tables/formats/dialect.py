"""How a text file separates and quotes its cells."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from app.errors import Invalid
from app.settings import Limits
from app.tables.formats.bounds import cell_too_large
from app.tables.formats.lines import Lines
from app.tables.layout.body import is_value, usual_width
from app.tables.source import TextRow

_SPACES = " "
_ALIGNED = "  "  # two or more spaces, so that a cell may hold single ones
_SPACED_CELL = {
    _SPACES: re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)'),
    _ALIGNED: re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+(?: \S+)*)'),
}
_QUOTED_CELL = re.compile(r'(?<![^\s,;|])("[^"]*")+')  # the quote in 5" opens nothing


@dataclass(frozen=True)
class Dialect:
    delimiter: str

    @property
    def is_spaced(self) -> bool:
        return self.delimiter in _SPACED_CELL

    @property
    def has_bare_quotes(self) -> bool:
        """Text seldom holds a tab, so many writers of tabs never quote, and leave quotes as is."""
        return self.delimiter == "\t"

    def split(self, line: str) -> list[str]:
        """A line's cells. Quotes are mere text, except between spaces."""
        if self.is_spaced:
            cells = _SPACED_CELL[self.delimiter].findall(line)
            return [bare or inside.replace('""', '"') for inside, bare in cells]
        line = line.rstrip("\r\n")
        return line.split(self.delimiter) if line else []

    def rows(self, lines: Lines, limits: Limits) -> Iterator[TextRow]:
        csv.field_size_limit(limits.max_cell_kb * 1024)
        last_tried = 0
        for line in lines:
            number = lines.number - 1
            if '"' in line and not self.is_spaced:
                # A quote left open among lines that a broken row ran through would fail as it did.
                row, tried = self._quoted_row(line, lines, limits, may_go_on=number >= last_tried)
                last_tried = max(last_tried, number + tried)
                yield row
            else:
                yield TextRow(number, self.split(line))

    def _quoted_row(
        self, first: str, lines: Lines, limits: Limits, may_go_on: bool
    ) -> tuple[TextRow, int]:
        """The row that starts with `first`, and how many further lines were tried in vain.

        If its quotes don't work out, it is that line alone.
        """
        number, error = lines.number - 1, None
        further: list[str] = []

        def taken() -> Iterator[str]:
            yield first
            for line in lines if may_go_on else ():
                further.append(line)
                yield line

        reader = csv.reader(taken(), delimiter=self.delimiter, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
            if not (self.has_bare_quotes and self._are_rows([first, *further])):
                return TextRow(number, cells), 0
        except csv.Error as failure:
            if not self.has_bare_quotes:
                error = _quote_error(failure, number, limits)
        lines.put_back(further)
        return TextRow(number, self.split(first), error), len(further)

    def _are_rows(self, lines: list[str]) -> bool:
        """Whether two stray quotes have enclosed whole rows."""
        counts = {line.count(self.delimiter) for line in lines}
        return len(lines) > 2 and len(counts) == 1 and counts != {0}


def _quote_error(failure: csv.Error, line: int, limits: Limits) -> Invalid:
    if "field limit" in str(failure):
        return cell_too_large(f"Line {line}", limits)
    return Invalid(
        "broken_quotes",
        f"The row on line {line} has a quote that isn't closed at the end of its cell. "
        'Close it, and write a quote inside a quoted cell as "".',
    )


def find_dialect(top: list[str]) -> Dialect:
    """The one that gives the most rows of one width."""
    text = "\n".join(line.rstrip("\r\n") for line in top if line.strip())
    # Without the quoted cells, a broken or cut-off one can't mislead.
    lines = _QUOTED_CELL.sub("x", text).replace('"', "").split("\n")

    @cache
    def split(delimiter: str) -> list[list[str]]:
        return [Dialect(delimiter).split(line) for line in lines]

    def regular_rows(delimiter: str) -> int:
        rows = split(delimiter)
        width = usual_width(rows)
        return sum(len(row) == width for row in rows) if width > 1 else 0

    # The first wins a tie. Commas come last, as they may be decimal marks.
    marked = max("\t;|,", key=regular_rows)
    spaced = max((_SPACES, _ALIGNED), key=regular_rows)
    if not regular_rows(marked):
        return Dialect(spaced if regular_rows(spaced) else ",")
    rows = split(marked)
    has_header = len(rows[0]) == usual_width(rows) and not any(map(is_value, lines[0].split()[:1]))
    if marked in "\t," and not has_header and sum(map(_has_spaced_values, rows)) > len(rows) / 2:
        return Dialect(spaced)
    return Dialect(marked)


def _has_spaced_values(cells: list[str]) -> bool:
    """Whether some cell is several values with spaces between."""
    for cell in cells[:20]:
        parts = cell.split()
        if len(parts) > 1 and not is_value(cell) and all(map(is_value, parts[:2])):
            return True
    return False
