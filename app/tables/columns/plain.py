"""Tells which columns of a batch are plain numbers, whose text says no more than their values.

A call to Polars costs as much as a thousand cells, so short columns are taken together.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from app.model.arrays import Floats, Mask, fractions
from app.model.values import EXACT, MISSING_WORDS
from app.tables.columns.at_once import cast_plain
from app.tables.columns.decimals import PATTERNS

CELLS_IN_A_CALL = 2**15
_LEAST_BY_LENGTH = np.append([0, 0], 10.0 ** np.arange(1, 17))
"""A smaller number leaves room for a leading zero in a text of this length."""
_FIRST_ROWS = 20
"""Most columns show their decimal point within these, which spares the rest."""


class Plain(NamedTuple):
    values: Floats
    """[column, row]"""
    are_plain: Mask
    have_points: Mask
    """Whether a cell so far has proven a decimal point."""


def plain_numbers(columns: list[pl.Series], had_points: Mask, allows_points: bool) -> Plain:
    """The columns are all text, or there is one."""
    if (cells := columns[0]).dtype != pl.String:
        values = (cells if cells.dtype == pl.Float64 else cells.cast(pl.Float64)).to_numpy()[None]
        is_inexact = cells.dtype.is_integer() and (abs(values) >= EXACT).any()
        return Plain(values, np.array([not is_inexact]), had_points)
    cells, shape = pl.concat(columns).rechunk(), (len(columns), -1)
    may_be_whole = not had_points.any() and _as_whole(cells.head(_FIRST_ROWS)) is not None
    if may_be_whole and (whole := _as_whole(cells)) is not None:
        values = whole.cast(pl.Float64).to_numpy().reshape(shape)
        return Plain(values, ~_are_codes(cells, values, ~had_points), had_points)
    values = cast_plain(cells).reshape(shape)
    are_whole = ~np.asarray(fractions(values).any(axis=1))
    are_plain = ~(_have_words(cells, values) | _are_codes(cells, values, are_whole))
    unproven = are_plain & ~had_points
    need_proof = unproven & ~are_whole | _having(cells, r"\.", unproven & are_whole)
    proven = _having(cells, PATTERNS["."], need_proof & allows_points)
    return Plain(values, are_plain & (proven | ~need_proof), had_points | proven)


def starts_with_words(cells: pl.Series) -> bool:
    """Python takes more for a number than Polars does, and is far quicker on so few cells."""
    if cells.dtype != pl.String:
        return False
    for cell in cells.head(_FIRST_ROWS).to_list():
        try:
            float(cell or 0)
        except ValueError:
            if cell.strip().lower() not in MISSING_WORDS:
                return True
    return False


def _as_whole(cells: pl.Series) -> pl.Series | None:
    """If all are just digits. That is quicker to read, and shows that none has a point."""
    whole = cells.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == cells.null_count() else None


def _have_words(cells: pl.Series, values: Floats) -> Mask:
    """Other than those for a missing value."""
    found = np.zeros(len(values), bool)
    if np.count_nonzero(is_value := np.isfinite(values)) + cells.null_count() < len(cells):
        places = np.flatnonzero(~is_value)
        others = cells.gather(places)
        distinct = others.drop_nulls().unique()
        is_missing = distinct.str.strip_chars().str.to_lowercase().is_in(list(MISSING_WORDS))
        are_words = others.is_in(distinct.filter(~is_missing).implode()).fill_null(False)
        found[places[are_words.to_numpy()] // values.shape[1]] = True
    return found


def _are_codes(cells: pl.Series, values: Floats, among: Mask) -> Mask:
    """Whole numbers that would lose a leading zero, or their last digits."""
    if not among.any():
        return among
    found = np.asarray((abs(values) >= EXACT).any(axis=1))
    lengths, flat = cells.str.len_bytes().fill_null(0).to_numpy(), values.ravel()
    has_room = (flat >= 0) & (flat < _LEAST_BY_LENGTH.take(lengths, mode="clip"))
    if has_room.any():
        starts_low = (cells < "1").fill_null(False).to_numpy()  # far quicker than `starts_with`
        places = pl.Series(np.flatnonzero(has_room & starts_low))
        is_padded = cells.gather(places).str.contains(r"^\s*0\d")
        found[places.filter(is_padded).to_numpy() // values.shape[1]] = True
    found &= among
    return found


def _having(cells: pl.Series, pattern: str, among: Mask) -> Mask:
    """Those of some columns in which a cell matches."""
    found, rows = np.zeros(len(among), bool), len(cells) // len(among)
    for start, end in ((0, min(_FIRST_ROWS, rows)), (_FIRST_ROWS, rows)):
        if start < end and len(left := np.flatnonzero(among & ~found)):
            some = cells.gather((left[:, None] * rows + np.arange(start, end)).ravel())
            matches = some.str.contains(pattern).fill_null(False).to_numpy()
            found[left] = matches.reshape(len(left), -1).any(axis=1)
    return found
