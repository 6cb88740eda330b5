"""A number or a date as one scaled column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.model.arrays import Floats, Inputs
from app.model.fields import LARGEST_NUMBER, DateField, Field
from app.model.profile import NumberProfile, Profile
from app.model.signature import Signature
from app.model.terms.base import Encoding, Note, Notes, Term, Transform

_YEAR = 366


@dataclass(frozen=True, kw_only=True)
class Scaled(Term):
    kind = "scaled"
    is_dense = True

    median: float
    fill: float
    """Stands in for a missing value."""
    shift: float
    scale: float
    seen: tuple[float, float] | None = None
    """The lowest and the highest training value."""

    @property
    def names(self) -> list[str]:
        return [self.column]

    def plausible(self, field: Field) -> tuple[float, float]:
        """Beyond the training rows by as much again as they span, but hardly below a floor of 0."""
        if self.seen is None or self.seen[0] == self.seen[1] or np.isinf(self.scale):
            return -LARGEST_NUMBER, LARGEST_NUMBER
        low, high = self.seen
        if isinstance(field, DateField):
            return low - max(high - low, _YEAR), high + max(high - low, _YEAR)
        floor = (low - high) / 10 if low >= 0 else -np.inf
        return max(2 * low - high, floor), 2 * high - low

    @classmethod
    def fit(cls, field: Field, profile: Profile, encoding: Encoding) -> list[Self]:
        if not isinstance(profile, NumberProfile):
            return []
        fill = profile.median
        if encoding.missing == "zero" and not isinstance(field, DateField):
            fill = 0.0
        filled = profile.filled(fill)
        if filled.is_constant and filled.low < filled.high and encoding.may_shift:
            shift, scale = filled.low, np.inf  # which leaves nothing of the noise to learn from
        elif encoding.scaling == "none":
            shift, scale = 0.0, 1.0
        elif filled.is_constant:
            shift, scale = filled.low, 1.0
        elif encoding.scaling == "minmax":
            shift, scale = filled.low, filled.high - filled.low
        else:
            shift, scale = filled.mean, filled.std or 1.0
        if not encoding.may_shift:
            shift = 0.0
        seen = (profile.low, profile.high) if profile.count else None
        scaling = {"fill": fill, "shift": shift, "scale": scale}
        return [cls(column=field.name, median=profile.median, seen=seen, **scaling)]

    @classmethod
    def compile(cls, terms: Sequence[Self], starts: list[int], signature: Signature) -> Transform:
        places = [signature.places[term.column] for term in terms]
        takes_all = places == list(range(len(signature.numbers)))
        # Each is one row, as numpy is quickest on equal shapes and most requests are one row.
        shift = np.array([[term.shift for term in terms]])
        scale = np.array([[term.scale for term in terms]])
        fill = np.array([[term.fill for term in terms]]) - shift

        low, high = np.transpose(
            [term.plausible(signature.numbers[i]) for term, i in zip(terms, places, strict=True)]
        )
        middle, reach = (low / 2 + high / 2)[None], (high / 2 - low / 2)[None]

        def transform(inputs: Inputs, notes: Notes) -> Floats:
            numbers = inputs.numbers if takes_all else inputs.numbers[:, places]
            values: Floats = numbers - shift
            if notes is None:
                if (missing := np.isnan(values)).any():
                    np.copyto(values, fill, where=missing)
            elif np.count_nonzero(is_plain := abs(numbers - middle) <= reach) < values.size:
                missing = np.isnan(values)
                np.copyto(values, fill, where=missing)
                for i in np.flatnonzero(~is_plain.all(axis=0)).tolist():
                    imputed = Note("imputed", terms[i].column, missing[:, i])
                    far = Note("out_of_range", terms[i].column, ~(is_plain[:, i] | missing[:, i]))
                    notes += [note for note in (imputed, far) if np.count_nonzero(note.rows)]
            values /= scale
            return values

        return transform
