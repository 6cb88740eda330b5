"""Marks the rows that are no data."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from app.model.arrays import Ints
from app.tables.layout.totals import total_rows
from app.tables.source import Batch, OddCode, OddRow


def mark_odd_rows(batches: Iterator[Batch], header: list[str] | None) -> Iterator[Batch]:
    held: list[Batch] = []  # from the latest batch with data, to know which is the last
    is_first = True
    for batch in batches:
        batch = _marked(batch, "blank_row", _rows_like(batch.cells, [""] * batch.cells.width))
        if header:
            batch = _marked(batch, "repeated_header", _rows_like(batch.cells, header))
        if held and len(batch.odd_rows) < len(batch.lines):
            yield _with_totals(held[0], is_first, is_last=False)
            yield from held[1:]
            held, is_first = [], False
        held.append(batch)
    if held:
        yield _with_totals(held[0], is_first, is_last=True)
        yield from held[1:]


def _with_totals(batch: Batch, is_first: bool, is_last: bool) -> Batch:
    rows = np.delete(np.arange(len(batch.lines)), list(batch.odd_rows))
    if not len(rows):
        return batch
    cells = batch.cells[rows] if batch.odd_rows else batch.cells
    return _marked(batch, "totals_row", rows[total_rows(cells, is_first, is_last)])


def _marked(batch: Batch, code: OddCode, rows: Ints) -> Batch:
    odd_rows = dict.fromkeys(rows.tolist(), OddRow(code)) | batch.odd_rows
    return replace(batch, odd_rows=dict(sorted(odd_rows.items())))


def _rows_like(cells: pl.DataFrame, texts: list[str]) -> Ints:
    first, wanted = cells.to_series(), texts[0].strip(" \t")
    if first.dtype != pl.String:
        maybe = first.is_null()
    elif wanted:  # a quick first sieve
        maybe = first.str.starts_with(wanted[0]) | (first < "!") | first.str.starts_with("\ufeff")
    else:
        maybe = (first < "!").fill_null(True)  # padding sorts before "!"
    rows: Ints = maybe.arg_true().to_numpy()
    for column, text in zip(cells, texts, strict=False):
        if not len(rows):
            break
        candidates = column.gather(rows).cast(pl.String)
        same = candidates.str.strip_chars(" \t\ufeff").fill_null("") == text.strip(" \t")
        rows = rows[same.arg_true().to_numpy()]
    return rows
