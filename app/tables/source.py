"""What every format's reader gives: column names, then the cells in batches."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, NotRequired

import numpy as np
from typing_extensions import TypedDict

from app.errors import Finding, Invalid, counted, finding
from app.model.arrays import Ints

if TYPE_CHECKING:  # the API process needs `Detected`, and never loads Polars
    import polars as pl

Format = Literal["text", "workbook", "json", "parquet", "arrow"]
OddCode = Literal["blank_row", "repeated_header", "totals_row", "ragged_row"]


class Detected(TypedDict):
    """How the file was read. A key is absent where the format has no such thing."""

    format: Format
    encoding: NotRequired[str]
    delimiter: NotRequired[str]
    sheet: NotRequired[str]
    header: NotRequired[bool]


class TextRow(NamedTuple):
    line: int
    cells: list[str]
    error: Invalid | None = None
    """Set if its quotes are broken. The cells are then those of its first line, quotes and all."""


@dataclass(frozen=True)
class OddRow:
    """A row that is no data."""

    code: OddCode
    error: Invalid | None = None
    """Set for a ragged row: one with broken quotes, or too few or too many cells.

    Its cells are padded, or the extra ones are joined to the last.
    """


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a file, the odd ones too."""

    cells: "pl.DataFrame"
    """Text, or integers and doubles where the format has them, in the order of `Source.names`."""
    lines: Ints
    """Where each row stands in the file, from 1."""
    stored: "pl.DataFrame | None" = None
    """The same rows in the file's own types, where it has any."""
    odd_rows: dict[int, OddRow] = field(default_factory=dict)
    """By position in the batch, in order."""

    def data(self) -> "Batch":
        """The rows of data, which may be none. Raises the first row's error, if any has one."""
        for row in self.odd_rows.values():
            if row.error:
                raise row.error
        return self.without_odd_rows()

    def without_odd_rows(self) -> "Batch":
        if not self.odd_rows:
            return self
        keep = np.ones(len(self.lines), bool)
        keep[list(self.odd_rows)] = False
        stored = None if self.stored is None else self.stored.filter(keep)
        return Batch(self.cells.filter(keep), self.lines[keep], stored)

    def part(self, start: int, end: int) -> "Batch":
        """The rows from position `start` up to `end`, which may be none."""
        stored = None if self.stored is None else self.stored[start:end]
        odd_rows = {at - start: row for at, row in self.odd_rows.items() if start <= at < end}
        return Batch(self.cells[start:end], self.lines[start:end], stored, odd_rows)


class Size(NamedTuple):
    """About what a table takes in memory."""

    rows: float
    row_bytes: float

    @classmethod
    def of(cls, rows: float, columns: int, text_bytes: float = 0) -> "Size":
        return cls(rows, max(8 * columns, text_bytes / (rows or 1)))


_UNKNOWN_SIZE = Size(0, 8)


@dataclass(frozen=True)
class Source:
    names: list[str]
    batches: Callable[[], Iterator[Batch]]
    """Each call starts a fresh pass over the file."""
    detected: Detected
    findings: list[Finding] = field(default_factory=list)
    """Of opening and layout. `DroppedRows` makes those of the odd rows."""
    size: Size = _UNKNOWN_SIZE
    unit: str = "line"
    """What `Batch.lines` counts."""
    durations: set[int] = field(default_factory=set)
    """The places of the columns whose numbers are seconds, once the batches have been read."""
    categorical: frozenset[str] = frozenset()
    """The columns that the format itself types as categories."""
    unreadable: dict[str, Invalid] = field(default_factory=dict)
    """The columns whose cells are all null, with the error for whoever needs one of them."""
    with_numbers: Callable[[set[str]], Iterator[Batch]] | None = None
    """A quicker pass over a large text, in which columns of plain numbers, but for the named
    ones, come as integers or as doubles. From a batch with other cells on, they may be text."""
    may_have_commas: Callable[[], bool] = lambda: True
    """In a cell."""

    def quickest(self, as_text: set[str]) -> Iterator[Batch]:
        return self.with_numbers(as_text) if self.with_numbers else self.batches()


class DroppedRows:
    """Counts the odd rows of one pass. Ragged rows are errors, and are not counted."""

    _FINDINGS: dict[OddCode, tuple[str, str]] = {
        "blank_row": ("blank_rows", "blank row"),
        "repeated_header": ("repeated_header", "repeated header"),
        "totals_row": ("totals_row", "totals row"),
    }

    def __init__(self) -> None:
        self._counts: Counter[OddCode] = Counter()
        self._first_lines: dict[OddCode, int] = {}

    def add(self, batch: Batch) -> None:
        for position, row in batch.odd_rows.items():
            self._counts[row.code] += 1
            self._first_lines.setdefault(row.code, int(batch.lines[position]))

    def findings(self) -> list[Finding]:
        findings = []
        for odd_code, (code, noun) in self._FINDINGS.items():
            if count := self._counts[odd_code]:
                where = "the first on" if count > 1 else "on"
                message = f"Dropped {counted(count, noun)}, {where} line"
                findings.append(finding(code, f"{message} {self._first_lines[odd_code]}."))
        return findings


def no_rows() -> Invalid:
    return Invalid("empty_table", "The file has no data rows. Check the export and send it again.")
