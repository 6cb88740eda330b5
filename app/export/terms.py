"""A model's terms as nodes."""

import math
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from app.errors import listed
from app.export.nodes import Node, apply, constant, not_exportable
from app.model.arrays import NO_COLUMN, Ints
from app.model.clocks import DAY
from app.model.fields import (
    UNSEEN,
    BadCell,
    CategoryField,
    Field,
    TimeField,
)
from app.model.model import Model
from app.model.terms.base import Term
from app.model.terms.calendar import Calendar
from app.model.terms.missing_flag import MissingFlag
from app.model.terms.one_hot import OneHot
from app.model.terms.registry import TERMS
from app.model.terms.scaled import Scaled
from app.model.values import band_in_floats, number_text

_TYPED_TRUTHS = ("true", "false", "True", "False", "1", "0")
_FROM_MARCH_OF_YEAR_0, _DAYS_IN_400_YEARS = 719468, 146097


class Block(NamedTuple):
    """One column of a matrix's codes."""

    place: Node
    columns: Ints
    """For each place, the matrix column that is 1, or NO_COLUMN."""


class Columns:
    """The counterpart of a `Matrix`."""

    def __init__(self, model: Model) -> None:
        signature, encoder = model.signature, model.encoder
        if texts := [field.name for field in signature.texts]:
            raise not_exportable(
                f"it reads the words of {listed(texts)}. Train it with text columns in `exclude`"
            )
        self._fields = {field.name: field for field in signature.features}
        self.numbers = {field.name: _number(field) for field in signature.numbers}
        self.dense = [self._scaled(term) for term in encoder.of_kind(Scaled)]
        starts = np.cumsum([0, *(len(term.names) for term in encoder.terms)]).tolist()
        coded = [x for x in zip(encoder.terms, starts, strict=False) if not x[0].is_dense]
        coded.sort(key=lambda found: TERMS.index(type(found[0])))
        self.blocks = [self._block(term, start) for term, start in coded]

    def _filled(self, term: Scaled | Calendar) -> Node:
        number = self.numbers[term.column]
        return apply("cases", apply("is_missing", number), term.fill, number)

    def _scaled(self, term: Scaled) -> Node:
        """In the encoder's own steps, since a tree may split on the last bit."""
        if math.isinf(term.scale):
            return constant(0)
        return (self._filled(term) - term.shift) / term.scale

    def _block(self, term: Term, start: int) -> Block:
        field = self._fields[term.column]
        if isinstance(term, MissingFlag):
            is_missing = apply("is_missing", self.numbers[term.column])
            return Block(apply("cases", is_missing, 1, 0), np.array([NO_COLUMN, start]))
        if isinstance(term, Calendar):
            columns = np.full(24, NO_COLUMN)
            columns[term.kept] = start + np.arange(len(term.kept))
            days = self._filled(term) / DAY if isinstance(field, TimeField) else self._filled(term)
            return Block(_calendar_index(days, term.unit), columns)
        assert isinstance(term, OneHot) and isinstance(field, CategoryField)
        columns, places = np.unique(term.table(field, start)[:, 0], return_inverse=True)
        by_spelling = {x: int(places[field.read(x) - UNSEEN]) for x in _spellings(field)}
        known = {x: place for x, place in by_spelling.items() if place != places[0]}
        return Block(apply("level", data=(field, known, int(places[0]))), columns)


def _number(field: Field) -> Node:
    number = apply("number", data=field)
    unlisted, codes = replace(field, na_values=()), []
    for text in field.na_values:
        with suppress(BadCell):
            codes.append(unlisted.read(text))
    gaps = [(apply("equal", number, x), constant(math.nan)) for x in codes if not math.isnan(x)]
    return apply("cases", *chain.from_iterable(gaps), number) if gaps else number


def _spellings(field: CategoryField) -> list[str]:
    """Those that are worth asking the field about: its own, and what typed values are cast to."""
    blanks = ["", *field.na_values, *field.like_blank, *map(str.upper, field.like_blank)]
    decimals = []
    for level in (*field.levels, *field.na_values):
        with suppress(ValueError):
            decimals += [str(float(level)), f"{float(level):.2f}", number_text(float(level))]
    bands = filter(None, map(band_in_floats, field.levels))
    return [*field.levels, *blanks, *_TYPED_TRUTHS, *decimals, *bands]


def _calendar_index(days: Node, unit: str) -> Node:
    if unit == "hour":
        return (days * DAY + 0.5) // 3600 % 24
    whole = apply("floor", days)
    if unit == "weekday":
        return (whole + 3) % 7
    # Years are counted from March, which puts each leap day at the end of one.
    day = (whole + _FROM_MARCH_OF_YEAR_0) % _DAYS_IN_400_YEARS
    year = (day - day // 1460 + day // 36524 - day // 146096) // 365
    day_of_year = day - (year * 365 + year // 4 - year // 100)
    return ((day_of_year * 5 + 2) // 153 + 2) % 12
