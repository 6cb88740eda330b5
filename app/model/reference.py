"""What the training rows looked like, as counts in slots that served rows are counted in too."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from app.model.arrays import Floats, Inputs, Ints, Texts
from app.model.fields import UNSEEN
from app.model.saving import as_data
from app.model.signature import Signature

_BLOCK_ROWS = 2**15


@dataclass(frozen=True, kw_only=True)
class Slots:
    """Of one column. The last slot is for missing values."""

    name: str
    trained: Floats
    """How many training rows each has."""
    worth: float = 1.0
    """Of a row, as evidence. Less where the rows of a group are alike."""
    importance: float = 0.0

    def count(self, values: Any) -> Ints:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Bins(Slots):
    edges: Floats
    """Each bin includes its upper edge. A value beyond the outer ones is out of range."""

    def count(self, values: Floats) -> Ints:
        if len(values) > _BLOCK_ROWS:
            blocks = np.array_split(values, len(values) // _BLOCK_ROWS + 1)
            return np.asarray(np.sum(list(map(self.count, blocks)), axis=0))
        # Counting the bits of comparisons is quicker than sorting, or a search for each value.
        words = -(-len(values) // 64)
        padded = np.full(64 * words, np.nan)
        padded[: len(values)] = values
        bits = np.packbits(padded <= self._ends).view(np.uint64).reshape(len(self._ends), words)
        reached = np.zeros(len(bits) + 2, np.intp)
        reached[1:-1], reached[-1] = np.bitwise_count(bits).sum(axis=1), len(values)
        return reached[1:] - reached[:-1]

    @cached_property
    def _ends(self) -> Floats:
        return np.append(self.edges, np.inf)[:, None]


@dataclass(frozen=True, kw_only=True)
class Levels(Slots):
    """A slot for each of `levels`, one for all other known levels, and one for unseen ones."""

    levels: list[str]
    slot_of: Ints
    """UNSEEN's, BLANK's, and each of the field's levels'."""

    def count(self, values: Ints) -> Ints:
        return np.bincount(self.slot_of[values - UNSEEN], minlength=len(self.levels) + 3)


def lengths(texts: Texts) -> Floats:
    """A text is counted by its length."""
    return np.array([len(text) or np.nan for text in texts.tolist()], float)


@dataclass(frozen=True)
class Reference:
    columns: list[Slots]
    """In the order of the signature's features."""
    score: Slots
    output: int | None
    """The one that is the score. With more than two classes, the likeliest class is."""

    def count(self, signature: Signature, inputs: Inputs, outputs: Floats) -> Ints:
        """All the slots, end to end."""
        columns = zip(self.columns, signature.columns(inputs), strict=True)
        counts = [slots.count(lengths(x) if x.dtype == object else x) for slots, x in columns]
        return np.concatenate([*counts, self.score.count(scores_of(outputs, self.output))])

    def split(self, counts: Ints) -> list[Ints]:
        """For each column, and last for the score."""
        return np.split(counts, np.cumsum([len(slots.trained) for slots in self.columns]))

    @property
    def size(self) -> int:
        return sum(len(slots.trained) for slots in (*self.columns, self.score))

    def to_data(self) -> dict[str, Any]:
        columns = list(map(as_data, self.columns))
        return {"columns": columns, "score": as_data(self.score), "output": self.output}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        def loaded(saved: dict[str, Any]) -> Slots:
            return Bins(**saved) if "edges" in saved else Levels(**saved)

        return cls(list(map(loaded, data["columns"])), loaded(data["score"]), data["output"])


def scores_of(outputs: Floats, output: int | None) -> Any:
    return outputs.argmax(axis=1) if output is None else outputs[:, output]
