"""Where a table's rows stand in its files."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.errors import quoted
from app.model.arrays import Ints

_LINE_BITS = 40


def part_label(number: int, filename: str) -> str:
    return f"part {number + 1} ({quoted(filename)})"


def in_part(number: int, lines: Ints) -> Ints:
    """Each line with its part's number above it, so that they sort as the whole table does."""
    return np.add(lines, number << _LINE_BITS, dtype=np.int64)


@dataclass(frozen=True)
class Places:
    positions: Ints
    """As `in_part` gives them."""
    units: tuple[str, ...] = ("line",)
    """What each part's lines count."""
    filenames: tuple[str, ...] = ()
    """Of the parts, if there are several."""

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, rows: Ints) -> Self:
        return replace(self, positions=self.positions[rows])

    @property
    def parts(self) -> Ints:
        return self.positions >> _LINE_BITS

    def rows_before(self, part: int) -> int:
        return int(np.searchsorted(self.positions, part << _LINE_BITS))

    def part_and_line(self, row: int) -> tuple[int, int]:
        return divmod(int(self.positions[row]), 1 << _LINE_BITS)

    def of(self, row: int) -> str:
        part, line = self.part_and_line(row)
        where = f" of {part_label(part, self.filenames[part])}" if self.filenames else ""
        return f"{self.units[part]} {line}{where}"
