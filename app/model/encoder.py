"""A model's terms, side by side: from its inputs to the matrix that its scorer expects."""

from bisect import bisect_right
from itertools import accumulate
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from app.model.arrays import Inputs, Matrix, Part
from app.model.saving import as_data
from app.model.signature import Signature
from app.model.terms.base import Notes, Term, Transform
from app.model.terms.registry import TERMS
from app.model.terms.words import Words

T = TypeVar("T", bound=Term)


class Encoder:
    """The one place that knows the matrix's order: dense terms by kind, the rest, then words."""

    def __init__(self, signature: Signature, terms: list[Term]) -> None:
        self._signature = signature
        dense = [term for kind in TERMS if kind.is_dense for term in terms if type(term) is kind]
        rest = [term for term in terms if not term.is_dense]
        self.terms = dense + sorted(rest, key=lambda term: isinstance(term, Words))
        self.names = [name for term in self.terms for name in term.names]
        self.owners = [term.column for term in self.terms for _ in term.names]
        """The feature that each matrix column comes from."""
        self.width = len(self.names)
        self.parts = {name: Part() for name in signature.names}
        for column, owner in enumerate(self.owners):
            self.parts[owner].columns.append(column)
        self.dense_width = sum(len(term.names) for term in dense)
        for column in range(self.dense_width):
            self.parts[self.owners[column]].dense.append(column)
        self._exposure = signature.places[signature.exposure] if signature.exposure else None
        self.block_count = 0
        self._dense: list[Transform] = []
        self._coded: list[Transform] = []
        self._words: Transform | None = None
        self._starts = starts = list(
            accumulate((len(term.names) for term in self.terms), initial=0)
        )
        for term, start in zip(self.terms, starts, strict=False):
            if isinstance(term, Words):
                self.parts[term.column].words = range(start, start + len(term.words))
        for kind in TERMS:
            if places := [i for i, term in enumerate(self.terms) if type(term) is kind]:
                own = [self.terms[i] for i in places]
                self._add(own, kind.compile(own, [starts[i] for i in places], signature))

    def _add(self, terms: list[Term], transform: Transform) -> None:
        if terms[0].is_dense:
            self._dense.append(transform)
            return
        if isinstance(terms[0], Words):
            self._words = transform
            return
        self._coded.append(transform)
        for term in terms:
            self.parts[term.column].blocks.append(self.block_count)
            self.block_count += 1

    def of_kind(self, kind: type[T]) -> list[T]:
        return [term for term in self.terms if isinstance(term, kind)]

    def term_at(self, column: int) -> tuple[Term, int]:
        """The term of a matrix column, and the first column that it has."""
        place = bisect_right(self._starts, column) - 1
        return self.terms[place], self._starts[place]

    def owners_of(self, columns: list[int]) -> list[str]:
        return list(dict.fromkeys(self.owners[column] for column in columns))

    def transform(self, inputs: Inputs, notes: Notes = None) -> Matrix:
        dense = _side_by_side(self._dense, inputs, notes, inputs.numbers)
        codes = _side_by_side(self._coded, inputs, notes, inputs.levels)
        offset = None if self._exposure is None else np.log(inputs.numbers[:, self._exposure])
        words = None if self._words is None else self._words(inputs, notes)
        return Matrix(dense, codes, self.width, words, offset)

    def __reduce__(self) -> tuple[Any, ...]:
        """Compiled terms can't be pickled."""
        return Encoder, (self._signature, self.terms)

    def to_data(self) -> list[dict[str, Any]]:
        return [{"kind": term.kind, **as_data(term)} for term in self.terms]

    @classmethod
    def from_data(cls, signature: Signature, data: list[dict[str, Any]]) -> Self:
        kinds = {kind.kind: kind for kind in TERMS}
        terms = [kinds[parts.pop("kind")](**parts) for parts in map(dict, data)]
        return cls(signature, terms)


def _side_by_side(
    transforms: list[Transform], inputs: Inputs, notes: Notes, like: NDArray[Any]
) -> NDArray[Any]:
    if len(transforms) == 1:
        values: NDArray[Any] = transforms[0](inputs, notes)
        return values
    if not transforms:
        return like[:, :0]
    return np.concatenate([transform(inputs, notes) for transform in transforms], axis=1)
