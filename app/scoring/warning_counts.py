"""A file's prediction warnings, counted by column."""

from collections import Counter, defaultdict

from app.errors import Finding, counted, finding, quoted
from app.model.terms.base import Note

_MOST_NAMED = 5
_MEANINGS = {
    "imputed": "Missing, and filled in",
    "unseen_category": "Never seen in training",
    "out_of_range": "Far outside the training range",
}


class WarningCounts:
    def __init__(self) -> None:
        self._cells: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, notes: list[Note]) -> None:
        for code, column, rows in notes:
            self._cells[code][column] += int(rows.sum())

    def findings(self) -> list[Finding]:
        return [
            finding(code, f"{_MEANINGS[code]}: {_by_column(cells)}.", cells)
            for code, cells in sorted(self._cells.items())
        ]


def _by_column(cells: Counter[str]) -> str:
    named = cells.most_common(_MOST_NAMED)
    parts = [f"{counted(count, 'cell')} of {quoted(column)}" for column, count in named]
    if others := len(cells) - len(named):
        rest = cells.total() - sum(count for _, count in named)
        parts.append(f"and {rest:,} in {counted(others, 'more column')}")
    return ", ".join(parts)
