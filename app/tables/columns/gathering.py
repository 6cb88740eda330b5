"""Collects a file's batches into whole columns, in little memory.

A column is kept as floats if all of it is plain numbers, and else as its distinct texts. That is a
fact about the whole column, so the size of the batches changes nothing.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from app.errors import Finding
from app.model.arrays import Floats, Ints
from app.model.values import MISSING_WORDS
from app.tables.columns.cells import BatchCells, NumberCells, TextCells, TextGatherer
from app.tables.columns.decimals import has_form
from app.tables.source import DroppedRows, Source, no_rows
from app.threads import parallel_map


class Gathered(NamedTuple):
    cells: dict[str, NumberCells | TextCells]
    lines: Ints
    findings: list[Finding]


class _NumberGatherer:
    def __init__(self, allows_points: bool) -> None:
        # A bytearray grows in place, where joining batches at the end would take twice the room.
        self._floats = bytearray()
        self._allows_points, self._has_points = allows_points, False

    def add(self, cells: pl.Series) -> bool:
        """False if the cells say more than their values do."""
        values = BatchCells(cells).plain_numbers(".")
        if cells.dtype == pl.String:
            if not (_are_values_or_missing(cells, values) and self._are_plain(cells, values)):
                return False
        elif cells.dtype.is_integer() and (abs(values) >= 2**53).any():
            return False
        self._floats += values.data.cast("B")
        return True

    def _are_plain(self, texts: pl.Series, values: Floats) -> bool:
        if not any((part % 1 > 0).any() for part in (values[:100], values)):
            if (abs(values) >= 2**53).any() or texts.str.contains(r"^\s*0\d").any():
                return False
            if not texts.str.contains(".", literal=True).any():
                return True
        self._has_points = self._allows_points and (self._has_points or has_form(texts, "."))
        return self._has_points

    def cells(self) -> NumberCells:
        return NumberCells(np.frombuffer(self._floats), self._has_points)


def _are_values_or_missing(texts: pl.Series, values: Floats) -> bool:
    if (is_value := np.isfinite(values)).all():
        return True
    words = texts.filter(~is_value).drop_nulls().unique().str.strip_chars().str.to_lowercase()
    return bool(words.is_in(list(MISSING_WORDS)).all())


def gather(source: Source, never_numbers: set[str], allows_points: bool) -> Gathered:
    cells, lines, findings = _one_pass(source, source.names, never_numbers, allows_points)
    if late := [name for name in source.names if name not in cells]:
        cells |= _one_pass(source, late, set(late), allows_points).cells
    return Gathered({name: cells[name] for name in source.names}, lines, findings)


def _one_pass(source: Source, names: list[str], as_text: set[str], allows_points: bool) -> Gathered:
    """Without the columns that stop being plain after the first batch, whose text is gone."""
    gatherers: dict[str, TextGatherer | _NumberGatherer] = {
        name: TextGatherer() if name in as_text else _NumberGatherer(allows_points)
        for name in names
    }
    dropped, lines = DroppedRows(), list[Ints]()

    def add(columns: dict[str, pl.Series], name: str) -> None:
        gatherer = gatherers[name]
        if isinstance(gatherer, TextGatherer):
            gatherer.add(columns[name])
        elif not gatherer.add(columns[name]):
            del gatherers[name]
            if not lines:
                gatherers[name] = TextGatherer()
                add(columns, name)

    for batch in source.batches():
        dropped.add(batch)
        if rows := len((data := batch.data()).lines):
            columns = dict(zip(source.names, data.cells, strict=True))
            parallel_map(partial(add, columns), list(gatherers), rows * len(gatherers))
            lines.append(data.lines)
    if not lines:
        raise no_rows()
    cells = {name: gatherer.cells() for name, gatherer in gatherers.items()}
    return Gathered(cells, np.concatenate(lines), dropped.findings())
