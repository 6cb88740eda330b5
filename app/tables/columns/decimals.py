"""Tells a decimal mark from a thousands mark, in a file to train on or to score."""

from collections.abc import Iterable, Mapping
from typing import Literal

import polars as pl

Form = Literal[".", ",", "1.234", "1,234"]
"""A decimal mark that some cell proves, or a form that leaves the mark open."""


def _proof(point: str, group: str) -> str:
    """Matches a number that can only have `point` for its decimal mark."""
    not_three_digits = rf"[{point}](\d{{1,2}}|\d{{4,}})([^\d{point}]|$)"
    no_first_group = rf"(\d{{4}}|(^|\D)0|^\D*|\d\s\d{{3}})[{point}]\d+([^\d{point}]|$)"
    return rf"{not_three_digits}|{no_first_group}|[{group}]\d+[.,]\d|[{point}]\d*[eE]|\d[{point}]$"


PATTERNS: dict[Form, str] = {
    ".": _proof(".", ","),
    ",": _proof(",", "."),
    "1.234": r"^[^\d.,]*[1-9]\d{0,2}[.]\d{3}[^\d.,]*$",
    "1,234": r"^[^\d.,]*[1-9]\d{0,2},\d{3}[^\d.,]*$",
}
_OPEN = frozenset(("1.234", "1,234"))
_RESAVED = ((",", ","), (".", ";"))
"""A model's mark, and a delimiter that goes with the other mark."""


def _has_form(texts: pl.Series, form: Form) -> bool:
    """Most columns show it in their first cells, which spares the rest."""
    return any(part.str.contains(PATTERNS[form]).any() for part in (texts.head(100), texts))


def find_forms(texts: pl.Series) -> set[Form]:
    others = texts.filter(texts.cast(pl.Int64, strict=False).is_null())  # that is the quicker test
    marked = others.filter(others.str.contains("[.,]"))
    return {form for form in PATTERNS if len(marked) and _has_form(marked, form)}


def points_may_matter(stored: Iterable[str], delimiter: str | None) -> bool:
    """Whether a file with no commas in its cells could still put a model's marks in doubt."""
    return any(mark == "," or (mark, delimiter) in _RESAVED for mark in stored)


def settle_decimals(
    forms: Mapping[str, set[Form]], delimiter: str | None, stored: Mapping[str, str]
) -> dict[str, str | None]:
    """Each number column's decimal mark, or None where the user has to say.

    `stored` are a model's marks, which hold unless the file proves otherwise. Training has none.
    """
    own = {name: _proven(forms[name], stored.get(name)) for name in forms}
    proven = {mark for mark in own.values() if mark}
    is_as_stored = all(mark in (None, stored.get(name)) for name, mark in own.items())
    # Among commas, 1,2 is as likely a list or a slip as a number.
    has_commas = proven == {","} and delimiter != ","

    def settle(name: str) -> str | None:
        open_forms, usual = forms[name] & _OPEN, stored.get(name)
        if own[name]:
            is_slip = (own[name], usual, delimiter) == (",", ".", ",") and open_forms
            return None if is_slip else own[name]
        if has_commas and not is_as_stored:
            return ","  # whole numbers too, since later rows may have fractions
        if not open_forms:
            return usual or "."
        if usual is None:
            is_unclear = "1,234" in open_forms or "," in proven or (delimiter == ";" and not proven)
            return None if is_unclear else "."
        if not is_as_stored:
            return "." if proven == {"."} else None
        was_saved_again = (usual, delimiter) in _RESAVED and not proven
        return None if was_saved_again else usual

    return {name: settle(name) for name in forms}


def _proven(forms: set[Form], stored: str | None) -> str | None:
    if stored in forms:
        return stored
    return next((mark for mark in (".", ",") if mark in forms), None)
