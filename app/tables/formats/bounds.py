"""Holds a file to the limits on its size, columns and cells."""

import polars as pl

from app.errors import Invalid, TooLarge, quoted
from app.settings import MB, Limits
from app.tables.source import Batch, Source


def check_unpacked(size: float, limits: Limits) -> None:
    if size > limits.max_unpacked_mb * MB:
        detail = f"The file unpacks to over {limits.max_unpacked_mb:,g} MB. Send less, or raise"
        raise TooLarge("unpacks_too_large", f"{detail} FITSERVE_MAX_UNPACKED_MB.")


def check_width(count: int, limits: Limits) -> None:
    if count > limits.max_columns:
        raise Invalid(
            "too_many_columns",
            f"The table has {count:,} columns, and the limit is {limits.max_columns:,}. "
            "Remove some, or raise FITSERVE_MAX_COLUMNS.",
        )


def oversized_column(cells: pl.DataFrame, limits: Limits) -> str | None:
    """The first that has a cell over the limit."""
    longest = cells.select(pl.col(pl.String).str.len_bytes().max())
    return next((x.name for x in longest if (x[0] or 0) > limits.max_cell_kb * 1024), None)


def check_cells(batch: Batch, source: Source, limits: Limits) -> None:
    if column := oversized_column(batch.cells, limits):
        row = batch.cells[column].str.len_bytes().arg_max() or 0
        name = source.names[batch.cells.get_column_index(column)]
        raise cell_too_large(f"Column {quoted(name)}, {source.unit} {batch.lines[row]}", limits)


def cell_too_large(place: str, limits: Limits) -> Invalid:
    return Invalid(
        "cell_too_large",
        f"{place} has a cell of over {limits.max_cell_kb:,} KB. Look for a quote that is never "
        "closed, or raise FITSERVE_MAX_CELL_KB.",
    )
