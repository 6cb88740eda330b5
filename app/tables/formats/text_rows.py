"""Gathers the rows of the readers that go row by row into batches."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
import polars as pl

from app.errors import Invalid, counted
from app.model.values import number_text
from app.settings import Limits
from app.tables.source import Batch, OddRow, TextRow

_BYTES_PER_STRING = 32


def in_batches(
    rows: Iterable[TextRow], width: int, limits: Limits, delimiter: str = " "
) -> Iterator[Batch]:
    gathered, size = [], 0
    for row in rows:
        gathered.append(row)
        size += width * _BYTES_PER_STRING + len("".join(row.cells))
        if size >= limits.block_bytes:
            yield _batch(gathered, width, delimiter)
            gathered, size = [], 0
    if gathered:
        yield _batch(gathered, width, delimiter)


def _batch(rows: list[TextRow], width: int, delimiter: str) -> Batch:
    table, odd_rows = [], {}
    for position, (line, cells, error) in enumerate(rows):
        if len(cells) != width or error:
            is_short = len(cells) < width and "".join(cells).strip()
            if error or is_short or "".join(cells[width:]).strip():
                error = error or _ragged(line, len(cells), width)
                odd_rows[position] = OddRow("ragged_row", error)
                cells = [*cells[: width - 1], delimiter.join(cells[width - 1 :])]
            elif not cells:  # an empty line is no row, even under keep_rows
                odd_rows[position] = OddRow("blank_row")
            cells = cells[:width] + [""] * (width - len(cells))
        table.append(cells)
    frame = pl.DataFrame(table, text_schema(width), orient="row").select(pl.all().replace("", None))
    return Batch(frame, np.array([row.line for row in rows]), odd_rows=odd_rows)


@lru_cache(maxsize=2)
def text_schema(width: int) -> pl.Schema:
    return pl.Schema({str(place): pl.String for place in range(width)})


def _ragged(line: int, count: int, width: int) -> Invalid:
    return Invalid(
        "ragged_row",
        f"Line {line} has {counted(count, 'cell')}, but the table has "
        f"{counted(width, 'column')}. Mend or remove that line, and put quotes around any cell "
        "that holds the delimiter or a line break, such as a lone \\r.",
    )


def native_number(number: float) -> str:
    """A typed number as text that no one could take for a thousand: 1.234 becomes 1.2340."""
    text = number_text(number)
    return text + "0" if text[-4:-3] == "." and text[-3:].isdigit() else text
