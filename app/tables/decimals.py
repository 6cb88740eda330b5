"""Tells a decimal mark from a thousands mark."""

from typing import Literal

import polars as pl

from app.tables.cells import probe

Mark = Literal[".", ",", "1.234", "1,234"] | None
"""The decimal mark that a column proves; or the form that leaves it open; None if it has none."""


def _proof(point: str, group: str) -> str:
    """Matches a number that can only have `point` for its decimal mark."""
    not_three_digits = rf"[{point}](\d{{1,2}}|\d{{4,}})([^\d{point}]|$)"
    no_first_group = rf"(\d{{4}}|(^|\D)0|^\D*|\d\s\d{{3}})[{point}]\d+([^\d{point}]|$)"
    return rf"{not_three_digits}|{no_first_group}|[{group}]\d+[.,]\d|[{point}]\d*[eE]|\d[{point}]$"


_PROOFS = _proof(".", ","), _proof(",", ".")


def decimal_mark(cells: pl.Series) -> Mark:
    if cells.dtype != pl.String:
        return None
    if mark := _proven(probe(cells)):
        return mark
    marked = cells.filter(cells.str.contains(r"[.,]\d"))
    if not len(marked):
        return None
    return _proven(marked) or ("1,234" if marked.str.contains(",", literal=True).any() else "1.234")


def decimal_marks(cells: pl.Series) -> set[Mark]:
    """The column's mark and, unless that is the point, the open forms among its cells."""
    if (mark := decimal_mark(cells)) in (".", None):
        return {mark}
    forms: dict[Mark, str] = {"1.234": "[.]", "1,234": ","}
    pattern = r"^\D*[1-9]\d{{0,2}}{}\d{{3}}\D*$"
    return {
        mark,
        *(form for form, sign in forms.items() if cells.str.contains(pattern.format(sign)).any()),
    }


def _proven(cells: pl.Series) -> Mark:
    points, commas = (cells.str.contains(proof).sum() for proof in _PROOFS)
    return "," if commas > points else "." if points else None
