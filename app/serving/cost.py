"""What a request costs. That decides where it runs, and whether it runs at all."""

from dataclasses import dataclass

import msgspec
import numpy as np

from app.model.model import Model
from app.model.terms.base import Note

INLINE_WORK = 2**16
"""More would hold the API process's other callers up for over a few milliseconds."""
INLINE_CELLS = 2**13
"""As much, of cells that have to be read one by one."""
SHORT_WORK = 2**22
"""About a second in a worker."""
BLOCK_CELLS = 2**21
"""A file is scored in blocks of about this many output cells."""
_BYTES_PER_CELL = 4
_CELLS_PER_WARNING = 3
"""Its row, column and code."""
_NANOSECONDS = 250
"""In a unit of work."""
_EXPLAINING = 15
"""How many times longer a scorer takes to give its shares."""


@dataclass
class Costly(Exception):
    """The question is too much work for the place where it was asked."""

    work: float | None = None
    """Unknown, if it is too much even to read."""


class Cost(msgspec.Struct):
    cells: int
    """The numbers in the answer, which its memory follows."""
    work: float
    """Its time, where one output of a linear model for one row is 1."""


def cost(model: Model, rows: int, explain: bool = False, interval: float | None = None) -> Cost:
    cells = len(model.classes) if model.classes else 1
    if explain:
        cells += len(model.signature.features)
    if interval:
        cells += 2
    work = cells + model.scorer.row_cost / _NANOSECONDS * (_EXPLAINING if explain else 1)
    return Cost(rows * cells, rows * work)


def with_warnings(price: Cost, notes: list[Note]) -> Cost:
    """Any cell may give one, and only the prediction shows how many do."""
    cells = _CELLS_PER_WARNING * sum(int(np.count_nonzero(note.rows)) for note in notes)
    return Cost(price.cells + cells, price.work + cells)


def work_of_unread(size: int, model: Model | None = None, explain: bool = False) -> float:
    """A guess from the size of a file or body: reading it, and scoring it if there is a model."""
    cells = size // _BYTES_PER_CELL
    return cells + (
        cost(model, cells // len(model.signature.features), explain).work if model else 0
    )
