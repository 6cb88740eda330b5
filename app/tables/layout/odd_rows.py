"""Marks the rows that are no data."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from app.model.arrays import Ints
from app.tables.layout.header import Layout
from app.tables.layout.totals import Ending, find_totals, has_labels
from app.tables.source import Batch, OddCode, OddRow

_PADDING = " \t\ufeff"


def with_odd_rows(
    parse: Callable[..., Iterator[Batch]], layout: Layout
) -> Callable[..., Iterator[Batch]]:
    """Totals take a pass of their own, which is made once, and only if some row may be one."""

    def without_totals(*asked: object) -> Iterator[Batch]:
        for batch in parse(*asked):
            batch = _marked(batch, "blank_row", _rows_like(batch.cells, [""] * batch.cells.width))
            if layout.header:
                batch = _marked(batch, "repeated_header", _rows_like(batch.cells, layout.header))
            yield batch

    @cache
    def total_lines() -> Ints:
        return find_totals((batch.without_odd_rows() for batch in without_totals()), layout)

    def batches(*asked: object) -> Iterator[Batch]:
        ending = Ending(layout.decimal)
        for batch in without_totals(*asked):
            data = batch.without_odd_rows()
            ending.add(data)
            if len(data.lines) and (has_labels(data.cells) or ending.stands_out()):
                totals = np.flatnonzero(np.isin(batch.lines, total_lines()))
                batch = _marked(batch, "totals_row", totals)
            yield batch

    return batches


def _marked(batch: Batch, code: OddCode, rows: Ints) -> Batch:
    odd_rows = dict.fromkeys(rows.tolist(), OddRow(code)) | batch.odd_rows
    return replace(batch, odd_rows=dict(sorted(odd_rows.items())))


def _rows_like(cells: pl.DataFrame, texts: list[str]) -> Ints:
    """The rows that hold just these texts, but for padding."""
    texts = [text.strip(_PADDING) for text in texts]
    first = pl.first()
    if cells.dtypes[0] != pl.String:
        maybe = first.is_null()
    else:
        maybe = (first < "!") | first.str.starts_with("\ufeff")  # a sieve: spaces sort before !
        maybe = maybe | first.str.starts_with(texts[0]) if texts[0] else maybe
    rows: Ints = cells.select(maybe.fill_null(True).arg_true()).to_series().to_numpy()
    for place, text in enumerate(texts[: cells.width]):
        if not len(rows):
            break
        own = pl.nth(place).gather(rows).cast(pl.String).str.strip_chars(_PADDING).fill_null("")
        rows = rows[cells.select(own == text).to_series().to_numpy()]
    return rows
