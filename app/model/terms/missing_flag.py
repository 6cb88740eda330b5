"""Whether a number or a date was missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.model.arrays import NO_COLUMN, Inputs, Ints, columns_at
from app.model.fields import Field
from app.model.profile import NumberProfile, Profile
from app.model.signature import Signature
from app.model.terms.base import Encoding, Notes, Term, Transform


@dataclass(frozen=True, kw_only=True)
class MissingFlag(Term):
    kind = "missing_flag"

    @property
    def level_names(self) -> list[str]:
        return ["(missing)"]

    @classmethod
    def fit(cls, field: Field, profile: Profile, encoding: Encoding) -> list[Self]:
        has_gaps = isinstance(profile, NumberProfile) and profile.missing > 0
        return [cls(column=field.name)] if has_gaps and encoding.missing == "impute" else []

    @classmethod
    def compile(cls, terms: Sequence[Self], starts: list[int], signature: Signature) -> Transform:
        places = np.array([signature.places[term.column] for term in terms])
        columns = np.array([starts], np.int32)
        none = np.full_like(columns, NO_COLUMN)

        def transform(inputs: Inputs, notes: Notes) -> Ints:
            return np.where(np.isnan(columns_at(inputs.numbers, places)), columns, none)

        return transform
