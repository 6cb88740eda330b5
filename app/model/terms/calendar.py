"""A date's month, weekday or hour, or a time's hour."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from app.model.arrays import NO_COLUMN, Floats, Inputs, Ints, Mask, columns_at
from app.model.clocks import DAY
from app.model.dates import MONTHS, WEEKDAYS
from app.model.fields import DateField, Field, TimeField
from app.model.profile import NumberProfile, Profile
from app.model.signature import Signature
from app.model.terms.base import Encoding, Note, Notes, Term, Transform

_HOURS = tuple(f"{hour:02}" for hour in range(24))
_NAMES = {"month": MONTHS, "weekday": WEEKDAYS, "hour": _HOURS}
_CYCLES = {"hour": (0, 24), "weekday": (24, 7), "month": (31, 146_097)}
"""Where each starts in `_cycles`, and its length. The calendar repeats after 400 years."""
_SOON = 62
_HELD_OUT = 0.25
"""A split by time holds out a period about this long, as a share of the training rows'."""


def _units(field: Field, encoding: Encoding) -> list[str]:
    if isinstance(field, TimeField):  # whole hours would repeat the time, which needs a penalty
        return [] if encoding.has_baselines else ["hour"]
    return list(_NAMES) if isinstance(field, DateField) else []


@cache
def _cycles() -> Ints:
    """The hours, the weekdays, and each day's month, from 1970 until they repeat."""
    days = np.arange(_CYCLES["month"][1]).astype("datetime64[D]")
    months = days.astype("datetime64[M]").astype(np.int64) % 12
    weekdays = (np.arange(7) + 3) % 7  # 1970 began on a Thursday
    return np.concatenate([np.arange(24), weekdays, months]).astype(np.intp)


def _clock(field: Field, unit: str) -> tuple[float, float, int]:
    """A value is at step (value × a + b) // c of its cycle."""
    if unit != "hour":
        return 1, 0, 1
    # By way of whole seconds, since a fraction of a day is seldom exact.
    return 1 if isinstance(field, TimeField) else DAY, 0.5, 3600


def _indexes(field: Field, values: Floats, unit: str) -> Ints:
    """Into the unit's names."""
    return _indexer([(field, unit)])(values[:, None])[:, 0]


def _indexer(units: list[tuple[Field, str]]) -> Callable[[Floats], Ints]:
    """For a column of values in each of these units, in the same few steps for any number."""
    scale, half, step = np.array([_clock(*each) for each in units]).T[:, None]
    first, length = np.array([_CYCLES[unit] for _, unit in units]).T[:, None]
    step, cycles = step.astype(np.int64), _cycles()

    def indexes(values: Floats) -> Ints:
        ticks = np.floor(values * scale + half).astype(np.int64)
        found: Ints = cycles[ticks // step % length + first]
        return found

    return indexes


@dataclass(frozen=True, kw_only=True)
class Calendar(Term):
    kind = "calendar"

    unit: str
    kept: list[int]
    """The months, weekdays or hours that have a column."""
    fill: float
    unseen: tuple[int, ...] = ()
    soon: tuple[float, float] = (0.0, 0.0)
    """The days after the training rows, in which a new month is only to be expected."""

    @property
    def label(self) -> str:
        return f"{self.column}.{self.unit}"

    @property
    def level_names(self) -> list[str]:
        return [_NAMES[self.unit][i] for i in self.kept]

    @classmethod
    def fit(cls, field: Field, profile: Profile, encoding: Encoding) -> list[Self]:
        if not isinstance(profile, NumberProfile):
            return []
        terms = []
        for unit in _units(field, encoding):
            # The median of two dates is at noon, though neither has a time.
            filled = [profile.median] if profile.missing and unit != "hour" else []
            values = np.concatenate([*profile.present, filled])
            seen = np.flatnonzero(np.bincount(_indexes(field, values, unit))).tolist()
            if len(seen) > 1:
                kept = seen[1:] if encoding.has_baselines else seen
                unseen = tuple(i for i in range(len(_NAMES[unit])) if i not in seen)
                term = cls(column=field.name, unit=unit, kept=kept, fill=profile.median)
                until = profile.high + _HELD_OUT * (profile.high - profile.low) + _SOON
                terms.append(replace(term, unseen=unseen, soon=(profile.high, until)))
        return terms

    @staticmethod
    def examples(field: Field, profile: NumberProfile) -> Floats:
        """One of its values for each month, weekday and hour that it has."""
        if not (isinstance(field, DateField | TimeField) and profile.present):
            return np.empty(0)
        values = np.concatenate(profile.present)
        firsts = (np.unique(_indexes(field, values, x), return_index=True)[1] for x in _NAMES)
        return np.asarray(values[np.concatenate(list(firsts))])

    @classmethod
    def compile(cls, terms: Sequence[Self], starts: list[int], signature: Signature) -> Transform:
        columns = np.full((len(terms), len(_HOURS)), NO_COLUMN, np.int32)
        for own, term, start in zip(columns, terms, starts, strict=True):
            own[term.kept] = np.arange(start, start + len(term.kept))
        is_new = np.array([np.isin(range(len(_HOURS)), term.unseen) for term in terms])
        has_unseen = bool(is_new.any())
        places = np.array([signature.places[term.column] for term in terms])
        fields = [signature.numbers[place] for place in places]
        indexes = _indexer([(field, x.unit) for field, x in zip(fields, terms, strict=True)])
        fills = np.array([[term.fill for term in terms]])
        firsts, by_entry = np.arange(len(terms))[None] * len(_HOURS), columns.ravel()

        def transform(inputs: Inputs, notes: Notes) -> Ints:
            values = columns_at(inputs.numbers, places)
            np.copyto(values, fills, where=(missing := np.isnan(values)))
            entries = indexes(values) + firsts
            if has_unseen and notes is not None and np.count_nonzero(new := is_new.take(entries)):
                notes += _unseen(terms, values, new & ~missing)
            codes: Ints = by_entry[entries]
            return codes

        return transform


def _unseen(terms: Sequence[Calendar], values: Floats, new: Mask) -> list[Note]:
    by_column: dict[str, Mask] = {}
    for term, own, rows in zip(terms, values.T, new.T, strict=True):
        if term.unit == "month":
            rows = rows & ((own < term.soon[0]) | (own > term.soon[1]))
        by_column[term.column] = rows | by_column.get(term.column, False)
    return [Note("unseen_category", name, rows) for name, rows in by_column.items() if rows.any()]
