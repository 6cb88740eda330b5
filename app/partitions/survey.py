"""The one pass over a table's files, which cuts their cells into partitions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from app.model.arrays import Ints
from app.partitions.budget import Budget
from app.partitions.data import Data
from app.partitions.shelf import LINES, Columns, Shelf, cells_as_columns, cells_in, narrowed
from app.tables.columns.cells import NumberCells, TextCells
from app.tables.places import Places
from app.tables.source import Batch, DroppedRows, no_rows
from app.tables.table import RawTable, gathered, spelled_columns

Cells = NumberCells | TextCells


@dataclass(frozen=True)
class Partition:
    part: int
    number: int
    """Within its part."""
    rows: int
    bytes: int
    texts: frozenset[int]
    """The places of the columns that it keeps as text."""
    points: frozenset[int]
    """Of those that were numbers with a decimal point."""
    start: int = 0
    """Its first row's number in the whole table."""

    @property
    def name(self) -> str:
        return f"{self.part}-{self.number}"

    def cells(self, stored: Columns, places: Iterable[int]) -> dict[int, Cells]:
        """These columns, from its file or from one with some of its rows."""
        return {place: cells_in(stored, str(place), place in self.points) for place in places}


class Extreme(NamedTuple):
    value: Any
    partition: int
    row: int


@dataclass
class Surveyed:
    """What is known of a part."""

    raw: RawTable
    """Without its rows."""
    partitions: list[Partition] = field(default_factory=list)
    extremes: dict[tuple[int, bool, bool], Extreme] = field(default_factory=dict)
    """By column, whether among texts, and whether the highest. A sample might miss them."""


def survey(
    data: Data, shelf: Shelf, budget: Budget, as_text: frozenset[str], part: int
) -> Surveyed:
    dropped, surveyed, options = DroppedRows(), None, data.files[part].options
    data = replace(data, limits=budget.for_reading(data.limits))
    with data.opened(part, uncache=shelf.outgrows_cache) as source:
        size = budget.partition_rows(max(source.size.row_bytes, 8 * len(source.names)))
        read = source.quickest(spelled_columns(source, options, as_text))
        for number, batches in enumerate(_in_partitions(read, size, dropped)):
            batches[:] = [_as_one(batches)]
            held = replace(source, batches=batches.__iter__, with_numbers=None)
            raw = gathered(held, options, as_text)
            batches.clear()
            surveyed = surveyed or Surveyed(raw)
            surveyed.raw = _without_rows(raw)
            cells = list(raw.cells.values())
            surveyed.partitions.append(partition := _describe(part, number, cells))
            write_cells(shelf, partition.name, cells, raw.places.positions)
            _note_extremes(surveyed, number, cells)
        if surveyed is None:
            raise no_rows()
    surveyed.raw = replace(surveyed.raw, findings=source.findings + dropped.findings())
    return surveyed


def write_cells(shelf: Shelf, name: str, cells: list[Cells], lines: Ints) -> None:
    columns = {LINES: narrowed(lines)}
    for place, own in enumerate(cells):
        columns |= cells_as_columns(str(place), own)
    shelf.write(name, columns)


def _in_partitions(read: Iterator[Batch], size: int, dropped: DroppedRows) -> Iterator[list[Batch]]:
    """A partition's column is all numbers or all text, so it is known if spellings were lost."""
    held, room = list[Batch](), size
    for batch in read:
        dropped.add(batch)
        batch = replace(batch.data(), stored=None)
        if held and held[-1].cells.dtypes != batch.cells.dtypes:
            if room < size:
                yield held
            held, room = [], size
        while len(batch.lines) >= room:
            yield [*held, batch.part(0, room)]
            held, batch, room = [], batch.part(room, len(batch.lines)), size
        held.append(batch)
        room -= len(batch.lines)
    if room < size:
        yield held


def _as_one(batches: list[Batch]) -> Batch:
    cells = pl.concat([batch.cells for batch in batches], rechunk=False)
    return Batch(cells, np.concatenate([batch.lines for batch in batches]))


def _without_rows(raw: RawTable) -> RawTable:
    nothing = NumberCells(np.empty(0))
    places = Places(np.empty(0, np.int64), raw.places.units)
    return replace(raw, cells=dict.fromkeys(raw.cells, nothing), places=places)


def _describe(part: int, number: int, cells: list[Cells]) -> Partition:
    texts = {place: own for place, own in enumerate(cells) if isinstance(own, TextCells)}
    points = (i for i, own in enumerate(cells) if isinstance(own, NumberCells) and own.has_points)
    size = 8 * len(cells) * len(cells[0]) + sum(x.texts.estimated_size() for x in texts.values())
    return Partition(part, number, len(cells[0]), int(size), frozenset(texts), frozenset(points))


def _note_extremes(surveyed: Surveyed, partition: int, cells: list[Cells]) -> None:
    for place, own in enumerate(cells):
        for is_high, (value, row) in zip((False, True), _ends(own), strict=False):
            key = place, isinstance(own, TextCells), is_high
            if beats(value, surveyed.extremes.get(key), is_high):
                surveyed.extremes[key] = Extreme(value, partition, row)


def beats(value: Any, best: Extreme | None, is_high: bool) -> bool:
    return best is None or bool(value > best.value if is_high else value < best.value)


def _ends(cells: Cells) -> list[tuple[Any, int]]:
    """The lowest and the highest cell, each with its first row. Nothing, if all are blank."""
    if isinstance(cells, TextCells):
        texts = cells.texts.clone().scatter((cells.texts == "").arg_true(), None)
        ends = (code for code in (texts.arg_min(), texts.arg_max()) if code is not None)
        return [(texts[code], int((cells.codes == code).argmax())) for code in ends]
    values = cells.values
    rows = [values.argmin(), values.argmax()]
    if np.isnan(values[rows[0]]):
        present = np.flatnonzero(~np.isnan(values))
        rows = [present[pick(values[present])] for pick in (np.argmin, np.argmax) if len(present)]
    return [(values[row], int(row)) for row in rows]
