"""What every kind of scorer does, and the sum of several."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from app.model.arrays import Floats, Ints, Matrix, Part


class Explainer(NamedTuple):
    baseline: Floats
    """[output] scores of an average training row."""
    shares: Callable[[Matrix], Floats]
    """[row, part, output] what each part adds to them."""
    row_cells: int
    """About how many values that holds for each row."""


class Scorer(ABC):
    """Scores are [row, output]."""

    kind: ClassVar[str]
    is_linear: bool = False
    """Whether it is `Layers` with no bend between them."""

    @property
    @abstractmethod
    def output_count(self) -> int: ...

    @property
    @abstractmethod
    def row_cost(self) -> int:
        """About how many nanoseconds a row takes, beyond what a linear model's does."""

    @abstractmethod
    def scores(self, matrix: Matrix) -> Floats: ...

    @abstractmethod
    def explainer(self, parts: Sequence[Part], means: Floats) -> Explainer:
        """`means` is the average training row."""

    @abstractmethod
    def shuffled_scores(
        self, matrix: Matrix, parts: Sequence[Part], orders: Sequence[Ints]
    ) -> Iterator[list[Floats]]:
        """For each part, the scores with its rows alone put in each of the orders."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How many values it has learned."""

    def mapped(self, weights: Floats, bias: Floats) -> "Scorer":
        """The scorer of `scores @ weights + bias`."""
        return Sum([self], [weights], bias)

    @abstractmethod
    def to_data(self) -> dict[str, Any]:
        """Its `kind`, with arrays and plain values."""

    @classmethod
    @abstractmethod
    def from_data(cls, data: dict[str, Any]) -> Self: ...


@dataclass(frozen=True)
class Sum(Scorer):
    kind = "sum"

    members: list[Scorer]
    weights: list[Floats]
    """For each member, [its output, output]."""
    bias: Floats

    @classmethod
    def of(cls, scorers: Iterable[Scorer]) -> Self:
        sums = [x if isinstance(x, Sum) else _alone(x) for x in scorers]
        return cls(
            [member for each in sums for member in each.members],
            [weights for each in sums for weights in each.weights],
            np.sum([each.bias for each in sums], axis=0),
        )

    @property
    def output_count(self) -> int:
        return len(self.bias)

    @cached_property
    def row_cost(self) -> int:
        return sum(member.row_cost for member in self.members)

    @property
    def size(self) -> int:
        return sum(member.size for member in self.members)

    def _total(self, by_member: Iterable[Floats]) -> Floats:
        first, *others = map(np.dot, by_member, self.weights)
        return np.asarray(sum(others, first))

    def scores(self, matrix: Matrix) -> Floats:
        scores = self.bias
        for member, weights in zip(self.members, self.weights, strict=True):
            scores = scores + member.scores(matrix).dot(weights)
        return scores

    def explainer(self, parts: Sequence[Part], means: Floats) -> Explainer:
        members = [member.explainer(parts, means) for member in self.members]
        return Explainer(
            baseline=self._total(member.baseline for member in members) + self.bias,
            shares=lambda matrix: self._total(member.shares(matrix) for member in members),
            row_cells=sum(member.row_cells for member in members),
        )

    def shuffled_scores(
        self, matrix: Matrix, parts: Sequence[Part], orders: Sequence[Ints]
    ) -> Iterator[list[Floats]]:
        by_member = [member.shuffled_scores(matrix, parts, orders) for member in self.members]
        for of_part in zip(*by_member, strict=True):
            yield [self._total(scores) + self.bias for scores in zip(*of_part, strict=True)]

    def mapped(self, weights: Floats, bias: Floats) -> Scorer:
        return Sum(
            self.members, [own @ weights for own in self.weights], self.bias @ weights + bias
        )

    def to_data(self) -> dict[str, Any]:
        members = [member.to_data() for member in self.members]
        return {"kind": self.kind, "members": members, "weights": self.weights, "bias": self.bias}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """Its members are already loaded."""
        return cls(data["members"], data["weights"], data["bias"])


def _alone(scorer: Scorer) -> Sum:
    return Sum([scorer], [np.eye(scorer.output_count)], np.zeros(scorer.output_count))
