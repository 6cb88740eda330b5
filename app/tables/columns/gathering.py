"""Collects a file's batches into whole columns, in little memory.

A column is kept as floats if all of it is plain numbers, and else as its distinct texts. That is a
fact about the whole column, so the size of the batches changes nothing.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from app.errors import Finding
from app.model.arrays import Floats, Ints
from app.tables.columns.cells import NumberCells, TextCells, TextGatherer
from app.tables.columns.plain import CELLS_IN_A_CALL, plain_numbers, starts_with_words
from app.tables.source import DroppedRows, Source, no_rows
from app.threads import ahead, parallel_map

_SPARE = 1.05
"""The number of rows is an estimate."""


class Gathered(NamedTuple):
    cells: dict[str, NumberCells | TextCells]
    lines: Ints
    findings: list[Finding]


class _NumberGatherer:
    """From the second batch on it fills one array, as joining them would take twice the room."""

    def __init__(self, expected_rows: float) -> None:
        self._expected, self._rows, self.has_points = expected_rows, 0, False
        self._values: Floats = np.empty(0)
        self._has_room = False

    def add(self, values: Floats) -> None:
        start, self._rows = self._rows, self._rows + len(values)
        if not start:  # most tables have just this batch
            self._values = values
            return
        room = math.ceil(max(self._rows, self._expected) * _SPARE)
        if not self._has_room:
            first, self._values, self._has_room = self._values, np.empty(room), True
            self._values[:start] = first
        elif self._rows > len(self._values):
            self._values.resize(room, refcheck=False)
        self._values[start : self._rows] = values

    def cells(self) -> NumberCells:
        return NumberCells(self._values[: self._rows], self.has_points)


def gather(source: Source, never_numbers: set[str], allows_points: bool) -> Gathered:
    quick = replace(source, batches=partial(source.quickest, never_numbers))
    cells, lines, findings = _one_pass(quick, source.names, never_numbers, allows_points)
    if late := [name for name in source.names if name not in cells]:
        cells |= _one_pass(source, late, set(late), allows_points).cells
    return Gathered({name: cells[name] for name in source.names}, lines, findings)


def _one_pass(source: Source, names: list[str], as_text: set[str], allows_points: bool) -> Gathered:
    """Without the columns that stop being plain after the first batch, whose text is gone."""
    texts = {name: TextGatherer() for name in names if name in as_text}
    numbers = {name: _NumberGatherer(source.size.rows) for name in names if name not in as_text}
    dropped, lines, is_text = DroppedRows(), list[Ints](), source.detected["format"] == "text"

    def add(columns: dict[str, pl.Series], group: list[str]) -> None:
        if group[0] in texts:
            texts[group[0]].add(columns[group[0]])
            return
        were_written = is_text and columns[group[0]].dtype == pl.Float64
        had_points = np.array([were_written or numbers[name].has_points for name in group])
        found = plain_numbers([columns[name] for name in group], had_points, allows_points)
        for name, values, is_plain, has_points in zip(group, *found, strict=True):
            if is_plain:
                numbers[name].add(values)
                numbers[name].has_points = bool(has_points)
                continue
            del numbers[name]
            if not lines:
                texts[name] = TextGatherer()
                texts[name].add(columns[name])

    with ahead(source.batches()) as batches:
        for batch in batches:
            dropped.add(batch)
            if rows := len((data := batch.data()).lines):
                columns = dict(zip(source.names, data.cells.get_columns(), strict=True))
                if not lines:
                    texts |= {x: TextGatherer() for x in numbers if starts_with_words(columns[x])}
                    numbers = {name: own for name, own in numbers.items() if name not in texts}
                groups = [[name] for name in texts] + _in_groups(numbers, columns, rows)
                parallel_map(partial(add, columns), groups, rows * len(columns))
                lines.append(data.lines)
    if not lines:
        raise no_rows()
    cells = {name: own.cells() for each in (texts, numbers) for name, own in each.items()}
    return Gathered(cells, np.concatenate(lines), dropped.findings())


def _in_groups(names: Iterable[str], columns: dict[str, pl.Series], rows: int) -> list[list[str]]:
    """As `plain_numbers` takes them."""
    written: list[str] = []
    typed: list[list[str]] = []
    for name in names:
        if columns[name].dtype == pl.String:
            written.append(name)
        else:
            typed.append([name])
    size = CELLS_IN_A_CALL // rows + 1
    return typed + [written[start : start + size] for start in range(0, len(written), size)]
