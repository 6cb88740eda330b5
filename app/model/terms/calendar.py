"""A date's month or weekday."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.model.arrays import NO_COLUMN, Floats, Inputs, Ints
from app.model.dates import MONTHS, WEEKDAYS
from app.model.fields import DateField, Field
from app.model.profile import NumberProfile, Profile
from app.model.signature import Signature
from app.model.terms.base import Encoding, Note, Term, Transform

_NAMES = {"month": MONTHS, "weekday": WEEKDAYS}


def _indexes(days: Floats, unit: str) -> Ints:
    """Into the unit's names."""
    whole = np.floor(days).astype(np.int64)
    if unit == "weekday":
        return (whole + 3) % 7  # 1970 began on a Thursday
    return whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % 12


@dataclass(frozen=True, kw_only=True)
class Calendar(Term):
    kind = "calendar"

    unit: str
    kept: list[int]
    """The months or weekdays that have a column."""
    fill: float

    @property
    def names(self) -> list[str]:
        return [f"{self.column}.{self.unit}={_NAMES[self.unit][i]}" for i in self.kept]

    @classmethod
    def fit(cls, field: Field, profile: Profile, encoding: Encoding) -> list[Self]:
        if not (isinstance(field, DateField) and isinstance(profile, NumberProfile)):
            return []
        days = np.concatenate([*profile.present, [profile.median] if profile.missing else []])
        terms = []
        for unit in _NAMES:
            seen = np.flatnonzero(np.bincount(_indexes(days, unit))).tolist()
            if len(seen) > 1:
                kept = seen[1:] if encoding.has_baselines else seen
                terms.append(cls(column=field.name, unit=unit, kept=kept, fill=profile.median))
        return terms

    @classmethod
    def compile(cls, terms: Sequence[Self], starts: list[int], signature: Signature) -> Transform:
        columns = np.full((len(terms), len(MONTHS)), NO_COLUMN, np.int32)
        for own, term, start in zip(columns, terms, starts, strict=True):
            own[term.kept] = np.arange(start, start + len(term.kept))

        def transform(inputs: Inputs, notes: list[Note]) -> Ints:
            codes = np.empty((len(inputs.numbers), len(terms)), np.int32)
            for i, term in enumerate(terms):
                days = inputs.numbers[:, signature.places[term.column]]
                filled = np.where(np.isnan(days), term.fill, days)
                codes[:, i] = columns[i, _indexes(filled, term.unit)]
            return codes

        return transform
