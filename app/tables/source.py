"""What every format's reader gives: column names, then the cells in batches."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from app.errors import Finding, Invalid, counted, quoted
from app.model.arrays import Ints
from app.model.values import number_text
from app.settings import Limits

BATCH_CELLS = 1_000_000


class Batch(NamedTuple):
    cells: pl.DataFrame
    """Text, or numbers where the format has them."""
    lines: Ints
    """Where each row stands in the file, from 1."""
    stored: pl.DataFrame | None = None
    """The same rows in the file's own types, where it has any."""


class Record(NamedTuple):
    line: int
    cells: list[str]


@dataclass
class Source:
    names: list[str]
    batches: Iterator[Batch]
    detected: dict[str, Any]
    findings: list[Finding] = field(default_factory=list)
    """Complete once the batches are used up."""
    unit: str = "line"
    """What `Batch.lines` counts."""
    rows_read: int = 0
    floats: set[str] = field(default_factory=set)
    """Columns of `Batch.cells` that the consumer would as soon have as floats from now on."""


def in_batches(records: Iterator[Record], width: int) -> Iterator[Batch]:
    schema = {str(i): pl.String for i in range(width)}
    while chunk := list(islice(records, BATCH_CELLS // 4 // width + 1)):
        rows = [r.cells if len(r.cells) == width else _to_width(r, width) for r in chunk]
        lines = np.array([record.line for record in chunk])
        yield Batch(pl.DataFrame(rows, schema, orient="row"), lines)


def joined(batches: Iterator[Batch]) -> Batch:
    if not (parts := list(batches)):
        raise no_rows()
    return Batch(
        pl.concat(each.cells for each in parts), np.concatenate([each.lines for each in parts])
    )


def _to_width(record: Record, width: int) -> list[str]:
    cells = record.cells
    if not "".join(cells).strip():
        return [""] * width
    if len(cells) > width and not "".join(cells[width:]).strip():
        return cells[:width]
    raise Invalid(
        "ragged_row",
        f"Line {record.line} has {counted(len(cells), 'cell')}, but the table has "
        f"{counted(width, 'column')}. Mend or remove that line, and put quotes around any cell "
        "that holds the delimiter.",
    )


def native_number(number: float) -> str:
    """A typed number as text that no one could take for a thousand: 1.234 becomes 1.2340."""
    text = number_text(number)
    return text + "0" if text[-4:-3] == "." and text[-3:].isdigit() else text


def check_width(count: int, limits: Limits) -> None:
    if count > limits.max_columns:
        raise Invalid(
            "too_many_columns",
            f"The table has {count:,} columns, and the limit is {limits.max_columns:,}. "
            "Remove some, or raise FITSERVE_MAX_COLUMNS.",
        )


def check_cells(batch: Batch, source: Source, limits: Limits) -> None:
    longest = batch.cells.select(pl.col(pl.String).str.len_bytes().max())
    for column in longest:
        if (column[0] or 0) > limits.max_cell_kb * 1024:
            row = batch.cells[column.name].str.len_bytes().arg_max() or 0
            name = source.names[batch.cells.get_column_index(column.name)]
            raise cell_too_large(f"Column {quoted(name)}, {source.unit} {batch.lines[row]}", limits)


def cell_too_large(place: str, limits: Limits) -> Invalid:
    return Invalid(
        "cell_too_large",
        f"{place} has a cell of over {limits.max_cell_kb:,} KB. Look for a quote that is never "
        "closed, or raise FITSERVE_MAX_CELL_KB.",
    )


def no_rows() -> Invalid:
    return Invalid("empty_table", "The file has no data rows. Check the export and send it again.")
