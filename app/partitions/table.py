"""A table in partitions, and the sample of it that its types are inferred from."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from app.evaluation.seen import lots
from app.model.arrays import Ints, Mask
from app.model.fields import Field
from app.partitions.budget import Budget
from app.partitions.data import Data
from app.partitions.shelf import LINES, Shelf
from app.partitions.spread import Spread
from app.partitions.survey import Cells, Extreme, Partition, Surveyed, beats, survey, write_cells
from app.results.datasets import Description
from app.tables.columns.cells import NumberCells, as_text_cells, end_to_end
from app.tables.columns.column import Column
from app.tables.columns.decimals import PATTERNS, find_forms
from app.tables.parts import Spellings, joined, lost_spellings, neutral, with_common_names
from app.tables.table import RawTable, Table

_FIRST_ROWS, _ALL_FIRST_ROWS = 50, 2000
"""Of each part and of all, so that each shows its dialect, and the table has a preview."""
RUN = 4
"""Rows are drawn with their neighbours, which show the table's order."""
_PLANNING = 1


class Layout(NamedTuple):
    """How a part's partitions are read."""

    places: dict[str, int]
    spellings: Spellings

    def read(
        self, shelf: Shelf, partition: Partition, names: Iterable[str]
    ) -> tuple[dict[str, Cells], Ints]:
        places = {name: self.places[name] for name in names}
        cells = partition.cells(stored := shelf.mapped(partition.name), places.values())
        by_name = {name: neutral(cells[i], self.spellings.get(name)) for name, i in places.items()}
        return by_name, stored[LINES]


class Sample(NamedTuple):
    table: Table
    layouts: list[Layout]
    is_by_lot: Mask
    """The other rows were picked, and say nothing of how common such rows are."""


@dataclass
class LargeTable:
    data: Data
    shelf: Shelf
    budget: Budget
    spread: Spread
    parts: list[RawTable]
    """Without their rows."""
    partitions: list[Partition]
    witnesses: dict[str, set[int]]
    """By partition, the rows that the sample must have."""

    @classmethod
    def surveyed(
        cls,
        data: Data,
        shelf: Shelf,
        budget: Budget,
        spread: Spread,
        as_text: frozenset[str] = frozenset(),
        advance: Callable[[float], None] = lambda share: None,
    ) -> Self:
        shelf.open()
        task = partial(survey, data, shelf, budget, as_text)
        found: list[Surveyed] = []
        for each in spread.map(task, range(len(data.files))):
            found.append(each)
            advance(len(found) / len(data.files))
        parts = with_common_names([each.raw for each in found])
        partitions = [partition for each in found for partition in each.partitions]
        starts = accumulate((partition.rows for partition in partitions), initial=0)
        partitions = [replace(x, start=start) for x, start in zip(partitions, starts, strict=False)]
        witnesses: dict[str, set[int]] = defaultdict(set)
        best: dict[tuple[str, bool, bool], tuple[Extreme, str]] = {}
        for each, names in zip(found, (list(part.cells) for part in parts), strict=True):
            witnesses[each.partitions[0].name].update(
                range(min(_FIRST_ROWS, _ALL_FIRST_ROWS // len(parts), each.partitions[0].rows))
            )
            for (place, is_text, is_high), extreme in each.extremes.items():
                key = names[place], is_text, is_high
                if beats(extreme.value, best[key][0] if key in best else None, is_high):
                    best[key] = extreme, each.partitions[extreme.partition].name
        for extreme, name in best.values():
            witnesses[name].add(extreme.row)
        return cls(data, shelf, budget, spread, parts, partitions, witnesses)

    @cached_property
    def rows(self) -> int:
        return sum(partition.rows for partition in self.partitions)

    @property
    def row_bytes(self) -> float:
        return sum(partition.bytes for partition in self.partitions) / self.rows

    @property
    def share(self) -> float:
        """Of the rows, that is drawn by lot."""
        return min(self.budget.planning_rows(self.row_bytes) / self.rows, 1)

    def sample(self) -> Sample:
        texts: dict[int, set[int]] = defaultdict(set)
        for partition in self.partitions:
            texts[partition.part] |= partition.texts
        asked = [
            _Asked(x, len(self.parts[x.part].cells), texts[x.part], sorted(self.witnesses[x.name]))
            for x in self.partitions
        ]
        # From the end, since those were written last, and may still be in the system's cache.
        drawn = list(self.spread.map(partial(_draw, self.shelf, self.share), asked[::-1]))
        by_lot = np.concatenate(drawn[::-1])
        parts = [self._sample_of(number, part) for number, part in enumerate(self.parts)]
        table, spellings = joined(parts, self.data.filenames)
        places = [{name: place for place, name in enumerate(part.cells)} for part in parts]
        return Sample(table, list(map(Layout, places, spellings)), by_lot)

    def _sample_of(self, number: int, part: RawTable) -> RawTable:
        stored = {
            x: self.shelf.read(f"{x.name}-drawn") for x in self.partitions if x.part == number
        }
        drawn = [x.cells(own, range(len(part.cells))) for x, own in stored.items()]
        cells = {
            name: end_to_end([own[place] for own in drawn], name in part.never_numbers)
            for place, name in enumerate(part.cells)
        }
        lines = np.concatenate([own[LINES] for own in stored.values()], dtype=np.int64)
        return replace(part, cells=cells, places=replace(part.places, positions=lines))

    def lost_spellings(self, sample: Table) -> frozenset[str]:
        names = [list(part.cells) for part in self.parts]
        return lost_spellings(sample, {names[x.part][i] for x in self.partitions for i in x.points})

    def describe(self) -> Description:
        """Of a table of one part."""
        table, (layout,), _ = self.sample()
        fields = [column.field for column in table.columns.values()]
        counts = self.spread.map(partial(_missing, self.shelf, layout, fields), self.partitions)
        missing, description = sum(counts, Counter[str]()), table.describe()
        for column in description["columns"]:
            column["missing"] = missing[column["name"]]
        description["rows"] = self.rows
        return description


class _Asked(NamedTuple):
    partition: Partition
    width: int
    texts: set[int]
    """The places of the columns that are text in any partition of its part."""
    witnesses: list[int]


def _draw(shelf: Shelf, share: float, asked: _Asked) -> Mask:
    partition, stored = asked.partition, shelf.mapped(asked.partition.name)
    cells, lines = partition.cells(stored, range(asked.width)), stored[LINES]
    first, skipped = divmod(partition.start, RUN)
    runs = lots(first + np.arange(partition.rows // RUN + 2), _PLANNING) < share
    is_by_lot = runs.repeat(RUN)[skipped : skipped + partition.rows]
    marked = [row for place in asked.texts for row in _showing_marks(cells[place])]
    rows = np.union1d(np.flatnonzero(is_by_lot), [0, *asked.witnesses, *marked])
    write_cells(
        shelf, f"{partition.name}-drawn", [x.take(rows) for x in cells.values()], lines[rows]
    )
    return np.asarray(is_by_lot[rows])


def _showing_marks(cells: Cells) -> list[int]:
    """One cell can settle a column's decimal mark, or put it in doubt."""
    if isinstance(cells, NumberCells):
        if not cells.has_points:
            return []
        cells = as_text_cells(pl.Series(cells.values))
    if not cells.sieved("[.,]").any():  # which is far quicker to see
        return []
    return [cells.first_row(PATTERNS[form]) for form in find_forms(cells.texts)]


def _missing(
    shelf: Shelf, layout: Layout, fields: list[Field], partition: Partition
) -> Counter[str]:
    cells, _ = layout.read(shelf, partition, layout.places)
    return Counter({x.name: int(Column(x, cells[x.name]).missing.sum()) for x in fields})
