"""What every kind of term takes and gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

from app.model.arrays import Inputs, Mask
from app.model.fields import Field
from app.model.profile import Profile
from app.model.signature import Signature

Scaling = Literal["standard", "minmax", "none"]
Missing = Literal["impute", "drop", "zero"]
MOST_WORDS = 5000


@dataclass(frozen=True, kw_only=True)
class Encoding:
    """The choices that terms are fitted under."""

    scaling: Scaling
    missing: Missing
    max_levels: int
    may_shift: bool
    has_baselines: bool
    """Whether a first level, month, weekday or hour goes without a column."""
    more_levels: int = 0
    """For a whole model, beyond `max_levels`, where each has enough rows."""
    max_words: int = MOST_WORDS
    """For a whole model, which `fit_encoder` shares out among its text columns."""


class Note(NamedTuple):
    """The cells of one column that were not used as given."""

    code: Literal["imputed", "unseen_category", "out_of_range"]
    column: str
    rows: Mask


Notes = list[Note] | None
Transform = Callable[[Inputs, Notes], Any]
"""Leaves the inputs unchanged, and adds to the notes, if any are wanted."""


@dataclass(frozen=True, kw_only=True)
class Term:
    """Its fields are its saved form."""

    kind: ClassVar[str]
    is_dense: ClassVar[bool] = False
    """Else its columns are words, or hold 0 and 1 with at most one 1 in a row."""

    column: str
    """The feature that it reads."""

    @property
    def label(self) -> str:
        return self.column

    @property
    def level_names(self) -> list[str]:
        """What each of its matrix columns stands for, unless it is dense."""
        raise NotImplementedError

    @property
    def names(self) -> list[str]:
        """One for each of its matrix columns."""
        return [f"{self.label}={level}" for level in self.level_names]

    @classmethod
    def fit(cls, field: Field, profile: Profile, encoding: Encoding) -> list[Self]:
        """The terms of this kind that a feature gets, from its training rows' profile."""
        raise NotImplementedError

    @classmethod
    def compile(cls, terms: Sequence[Self], starts: list[int], signature: Signature) -> Transform:
        """One transform for all of a model's terms of this kind, so that a row takes few steps.

        `starts` are their first matrix columns. The transform gives the values of dense terms, and
        `WordColumns` for words; for each other term, the matrix column that is 1, or NO_COLUMN.
        """
        raise NotImplementedError
