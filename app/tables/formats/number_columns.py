"""Which columns of a large text can be parsed straight to numbers, with nothing lost.

That takes half as long as reading them as text first.
"""

import math
import re
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import ior
from typing import Literal

import numpy as np
import polars as pl

from app.model.values import EXACT
from app.tables.layout.body import is_value
from app.tables.layout.header import Layout
from app.tables.source import TextRow

Kind = Literal["whole", "pointed", "fractions"]
"""Such as 12, 12.0 and 12.5. The first two would be codes if some had a leading zero."""
Kinds = Mapping[int, Kind]
"""By the column's place."""
ALL_TEXT: Kinds = {}
_FIRST_ROWS = 20
_PLAIN = re.compile(r"(-?\d+(\.\d+)?)?", re.ASCII)
_POINT = r"-?\d+\.(?!\d{3}$)"  # with three decimals, it could be a thousands mark
_FORMS: dict[Kind, re.Pattern[str]] = {
    "fractions": re.compile(rf"{_POINT}0*[1-9]\d*", re.ASCII),
    "pointed": re.compile(rf"{_POINT}\d+", re.ASCII),
    "whole": re.compile(r"-?\d+", re.ASCII),
}
_TYPES = {"fractions": pl.Float64(), "pointed": pl.Float64(), "whole": pl.Int64()}
_BYTES_IN_CACHE = 2**18


def likely_kinds(top: list[TextRow], layout: Layout) -> dict[int, Kind]:
    """Of the columns whose first cells are all plain, and mostly of one form."""
    rows = [row.cells for row in top if row.line >= layout.first_line][:_FIRST_ROWS]
    columns = zip(layout.header or layout.names, zip(*rows, strict=False), strict=False)
    return {
        place: kind
        for place, (heading, cells) in enumerate(columns)
        if not is_value(heading) and (kind := _kind_of(cells))
    }


def _kind_of(cells: Sequence[str]) -> Kind | None:
    if all(map(_PLAIN.fullmatch, cells)):
        for kind, form in _FORMS.items():
            if 2 * sum(bool(form.fullmatch(cell)) for cell in cells) > len(cells):
                return None if kind == "whole" and "." in "".join(cells) else kind
    return None


def schema_of(kinds: Kinds) -> dict[str, pl.DataType]:
    return {str(place): _TYPES[kind] for place, kind in kinds.items()}


def without_codes(kinds: Kinds, block: bytes, delimiter: str) -> Kinds:
    """Only fractions, if a whole number in the block might not give its spelling back."""
    fractions = {place: kind for place, kind in kinds.items() if kind == "fractions"}
    return fractions if fractions == kinds or _may_be_padded(block, delimiter) else kinds


def _may_be_padded(block: bytes, delimiter: str) -> bool:
    """Whether a cell starts like 07, -07, +7 or with a space. A regular expression is slower."""
    content, step = np.frombuffer(block, np.uint8), _BYTES_IN_CACHE
    pieces = (content[start : start + step + 3] for start in range(0, len(block), step))
    ends = b"\n" + block[:3], block[-3:] + b"\n\n"
    marks = [ord("\n"), *(mark for mark in f'{delimiter}"'.encode() if mark in block)]
    pads = [pad for pad in "+ \t".replace(delimiter, "").encode() if pad in block]
    for codes in (*(np.frombuffer(end, np.uint8) for end in ends), *pieces):
        first, is_zero = codes[1:-2], codes == ord("0")
        is_padding = is_zero[1:-2] & (codes[2:-1] - ord("0") < 10)
        is_padding |= (first == ord("-")) & is_zero[2:-1] & (codes[3:] != ord("."))
        for pad in pads:
            is_padding |= first == pad
        is_padding &= reduce(ior, (codes[:-3] == mark for mark in marks))
        if is_padding.any():
            return True
    return False


def exact_in(kinds: Kinds, cells: pl.DataFrame) -> Kinds:
    """Those whose cells, parsed or still text, are all blank or numbers that lose no digit."""

    def is_exact(column: pl.Series, kind: Kind) -> bool:
        numbers = column.cast(_TYPES[kind], strict=False) if column.dtype == pl.String else column
        if numbers.null_count() > column.null_count() or not math.isfinite(numbers.sum()):
            return False
        return kind == "fractions" or not (numbers.abs() >= EXACT).any()

    return {place: x for place, x in kinds.items() if is_exact(cells.to_series(place), x)}
