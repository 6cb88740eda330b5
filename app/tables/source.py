"""What every format's reader gives: column names, then the cells in batches."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from app.errors import Finding, Invalid, quoted
from app.model.arrays import Ints
from app.settings import Limits

BATCH_CELLS = 1_000_000


class Batch(NamedTuple):
    cells: pl.DataFrame
    """Text, or numbers where the format has them."""
    lines: Ints
    """Where each row stands in the file, from 1."""


@dataclass
class Source:
    names: list[str]
    batches: Iterator[Batch]
    detected: dict[str, Any]
    findings: list[Finding] = field(default_factory=list)
    """Complete once the batches are used up."""
    unit: str = "line"
    """What `Batch.lines` counts."""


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
