"""A date's month, weekday or hour, or a time's hour."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.model.arrays import NO_COLUMN, Floats, Inputs, Ints, Mask
from app.model.clocks import DAY
from app.model.dates import MONTHS, WEEKDAYS
from app.model.fields import DateField, Field, TimeField
from app.model.profile import NumberProfile, Profile
from app.model.signature import Signature
from app.model.terms.base import Encoding, Note, Term, Transform

_HOURS = tuple(f"{hour:02}" for hour in range(24))
_NAMES = {"month": MONTHS, "weekday": WEEKDAYS, "hour": _HOURS}
_SOON = 62
_HELD_OUT = 0.25
"""A split by time holds out a period about this long, as a share of the training rows'."""


def _units(field: Field, encoding: Encoding) -> list[str]:
    if isinstance(field, TimeField):  # whole hours would repeat the time, which needs a penalty
        return [] if encoding.has_baselines else ["hour"]
    return list(_NAMES) if isinstance(field, DateField) else []


def _indexes(field: Field, values: Floats, unit: str) -> Ints:
    """Into the unit's names."""
    days = values / DAY if isinstance(field, TimeField) else values
    if unit == "hour":  # by way of seconds, since a fraction of a day is seldom exact
        return np.rint(days * DAY).astype(np.int64) // 3600 % 24
    whole = np.floor(days).astype(np.int64)
    if unit == "weekday":
        return (whole + 3) % 7  # 1970 began on a Thursday
    return whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % 12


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

        def transform(inputs: Inputs, notes: list[Note]) -> Ints:
            codes = np.empty((len(inputs.numbers), len(terms)), np.int32)
            unseen: dict[str, Mask] = {}
            for i, term in enumerate(terms):
                values = inputs.numbers[:, place := signature.places[term.column]]
                filled = np.where(missing := np.isnan(values), term.fill, values)
                indexes = _indexes(signature.numbers[place], filled, term.unit)
                codes[:, i] = columns[i, indexes]
                if term.unseen and np.count_nonzero(rows := is_new[i, indexes]):
                    if term.unit == "month":
                        rows &= (values < term.soon[0]) | (values > term.soon[1])
                    unseen[term.column] = rows & ~missing | unseen.get(term.column, False)
            notes += [Note("unseen_category", name, x) for name, x in unseen.items() if x.any()]
            return codes

        return transform
