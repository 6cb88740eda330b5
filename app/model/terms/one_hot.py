"""A category as a column for each level."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from app.model.arrays import NO_COLUMN, Inputs, Ints, columns_at
from app.model.fields import UNSEEN, CategoryField, Field
from app.model.profile import LevelProfile, Profile
from app.model.signature import Signature
from app.model.terms.base import Encoding, Note, Notes, Term, Transform

_AS_GIVEN, _IMPUTED, _NEW = range(3)
_ENOUGH_ROWS = 5


@dataclass(frozen=True, kw_only=True)
class OneHot(Term):
    """It names the levels that its training rows had, where "" is the blank."""

    kind = "one_hot"

    levels: list[str]
    """Those with a column of their own."""
    baseline: str | None
    pooled: list[str]
    """Rare levels, which share one column with unseen ones."""
    commonest: str
    """Stands in for a blank, if training had none."""

    @property
    def level_names(self) -> list[str]:
        values = [level or "(blank)" for level in self.levels]
        if self.pooled:
            values.append("(other)")
        return values

    @classmethod
    def fit(cls, field: Field, profile: Profile, encoding: Encoding) -> list[Self]:
        if not (isinstance(field, CategoryField) and isinstance(profile, LevelProfile)):
            return []
        names = [*field.levels, ""]
        by_count = np.argsort(-profile.counts, kind="stable")[: np.count_nonzero(profile.counts)]
        with_enough_rows = int(np.count_nonzero(profile.counts >= _ENOUGH_ROWS))
        most = min(
            max(with_enough_rows, encoding.max_levels), encoding.max_levels + encoding.more_levels
        )
        levels = [names[i] for i in np.sort(by_count[:most])]
        pooled = [names[i] for i in np.sort(by_count[most:])]
        baseline = levels.pop(0) if encoding.has_baselines else None
        term = cls(
            column=field.name,
            levels=levels,
            baseline=baseline,
            pooled=pooled,
            commonest=names[by_count[0]],
        )
        return [term]

    @classmethod
    def compile(cls, terms: Sequence[Self], starts: list[int], signature: Signature) -> Transform:
        places = np.array([signature.places[term.column] for term in terms])
        takes_all = places.tolist() == list(range(len(signature.categories)))
        tables = [
            term.table(signature.categories[place], start)
            for term, place, start in zip(terms, places, starts, strict=True)
        ]
        offsets = np.cumsum([0, *map(len, tables[:-1])])[None] - UNSEEN
        columns, states = np.concatenate(tables).T.copy()

        def transform(inputs: Inputs, notes: Notes) -> Ints:
            entries = (inputs.levels if takes_all else columns_at(inputs.levels, places)) + offsets
            if notes is not None and np.count_nonzero(found := states.take(entries)):
                for i in np.flatnonzero(found.any(axis=0)).tolist():
                    imputed = Note("imputed", terms[i].column, found[:, i] == _IMPUTED)
                    unseen = Note("unseen_category", terms[i].column, found[:, i] == _NEW)
                    notes += [note for note in (imputed, unseen) if np.count_nonzero(note.rows)]
            codes: Ints = columns[entries]
            return codes

        return transform

    def table(self, field: CategoryField, start: int) -> Ints:
        """The matrix column and the state of UNSEEN, of BLANK, and of each level."""
        other = start + len(self.levels) if self.pooled else NO_COLUMN
        seen = {level: (start + i, _AS_GIVEN) for i, level in enumerate(self.levels)}
        seen |= dict.fromkeys(self.pooled, (other, _AS_GIVEN))
        if self.baseline is not None:
            seen[self.baseline] = (NO_COLUMN, _AS_GIVEN)
        blanks = ["", *compress(field.levels, field.are_like_blank)]
        imputed, unseen = (seen[self.commonest][0], _IMPUTED), (other, _NEW)
        blank = next((seen[level] for level in blanks if level in seen), imputed)
        return np.array([unseen, blank, *(seen.get(x, unseen) for x in field.levels)], np.int32)
