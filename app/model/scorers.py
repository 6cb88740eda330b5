"""From a matrix to scores. A new kind of scorer is one class and its name in `SCORERS`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from app.model.arrays import Floats, Ints, Matrix, Part
from app.model.families import sigmoid

Activation = Literal["relu", "tanh", "sigmoid", "linear"]
ACTIVATIONS: dict[Activation, Callable[[Floats], Floats]] = {
    "relu": lambda z: np.maximum(z, 0),
    "tanh": np.tanh,
    "sigmoid": sigmoid,
    "linear": lambda z: z,
}
_BLOCK_CELLS = 2**20


class Layer(NamedTuple):
    weights: Floats
    """[inputs, outputs]"""
    bias: Floats
    activation: Activation = "linear"

    def then(self, after: "Layer") -> "Layer":
        """Two linear layers as one."""
        return Layer(self.weights @ after.weights, self.bias @ after.weights + after.bias)


class Scorer(ABC):
    """Scores, and shares of them, are [row, output]."""

    kind: ClassVar[str]
    is_linear: bool
    """Whether it has `coefficients` and `shares`."""

    @property
    @abstractmethod
    def output_count(self) -> int: ...

    @abstractmethod
    def scores(self, matrix: Matrix) -> Floats: ...

    @abstractmethod
    def shares(
        self, matrix: Matrix, parts: Iterable[Part], means: Floats
    ) -> tuple[Floats, Iterator[Floats]]:
        """The scores of the row `means`, and what each part adds to them."""

    @abstractmethod
    def shuffled_scores(
        self, matrix: Matrix, parts: Iterable[Part], orders: Sequence[Ints]
    ) -> Iterator[list[Floats]]:
        """For each part, the scores with its rows alone put in each of the orders."""

    @abstractmethod
    def shuffling_cost(self) -> int:
        """About how many operations a row of `shuffled_scores` takes."""

    @abstractmethod
    def mapped(self, weights: Floats, bias: Floats) -> Self:
        """The scorer of `scores @ weights + bias`."""

    @abstractmethod
    def coefficients(self) -> Layer:
        """A linear scorer's weights, before any calibration."""

    def shapes(self) -> list[tuple[int, int, Activation]]:
        """The inputs, units and activation of each layer that was trained, if it has layers."""
        return []

    @abstractmethod
    def to_data(self) -> dict[str, Any]:
        """Its `kind`, with arrays and plain values."""

    @classmethod
    @abstractmethod
    def from_data(cls, data: dict[str, Any]) -> Self: ...


@dataclass(frozen=True)
class Layers(Scorer):
    """Dense layers. A linear model has one, and may have a second that calibrates it."""

    kind = "layers"
    layers: list[Layer]
    is_linear: bool = True

    @property
    def output_count(self) -> int:
        return len(self.layers[-1].bias)

    @cached_property
    def _block_rows(self) -> int:
        return _BLOCK_CELLS // max(len(layer.bias) for layer in self.layers) + 1

    def scores(self, matrix: Matrix) -> Floats:
        step = self._block_rows
        if len(matrix.dense) > step:  # keeps a wide hidden layer's values from filling memory
            starts = range(0, len(matrix), step)
            return np.concatenate([self.scores(matrix[i : i + step]) for i in starts])
        return self._from_first_sums(matrix @ self.layers[0].weights + self.layers[0].bias)

    def _from_first_sums(self, sums: Floats) -> Floats:
        first, *later = self.layers
        values = ACTIVATIONS[first.activation](sums)
        for layer in later:
            values = ACTIVATIONS[layer.activation](values @ layer.weights + layer.bias)
        return values

    def shares(
        self, matrix: Matrix, parts: Iterable[Part], means: Floats
    ) -> tuple[Floats, Iterator[Floats]]:
        assert self.is_linear
        weights, bias, _ = reduce(Layer.then, self.layers)
        return bias + means @ weights, (
            matrix.share(part, weights) - means[part.columns] @ weights[part.columns]
            for part in parts
        )

    def shuffled_scores(
        self, matrix: Matrix, parts: Iterable[Part], orders: Sequence[Ints]
    ) -> Iterator[list[Floats]]:
        weights, bias, _ = self.layers[0]
        sums = matrix @ weights + bias
        for part in parts:
            share = matrix.share(part, weights)
            yield [self._from_first_sums(sums + (share[order] - share)) for order in orders]

    def shuffling_cost(self) -> int:
        return sum(layer.weights.size for layer in self.layers[1:])

    def mapped(self, weights: Floats, bias: Floats) -> Self:
        *earlier, last = self.layers
        return type(self)([*earlier, last.then(Layer(weights, bias))], self.is_linear)

    def coefficients(self) -> Layer:
        assert self.is_linear
        return self.layers[0]

    def shapes(self) -> list[tuple[int, int, Activation]]:
        trained = self.layers[:1] if self.is_linear else self.layers
        return [(len(weights), len(bias), activation) for weights, bias, activation in trained]

    def to_data(self) -> dict[str, Any]:
        layers = [layer._asdict() for layer in self.layers]
        return {"kind": self.kind, "layers": layers, "is_linear": self.is_linear}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return cls([Layer(**layer) for layer in data["layers"]], data["is_linear"])


SCORERS: dict[str, type[Scorer]] = {Layers.kind: Layers}


def scorer_from_data(data: dict[str, Any]) -> Scorer:
    return SCORERS[data["kind"]].from_data(data)
