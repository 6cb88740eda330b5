"""The scorer of linear models and networks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from app.model.arrays import Floats, Ints, Matrix, Part, with_no_column
from app.model.families import sigmoid
from app.model.scorers.base import Explainer, Scorer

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
            return np.concatenate([self.scores(block) for block in matrix.blocks(step)])
        return self._from_first_sums(matrix @ self._first_weights + self.layers[0].bias)

    @cached_property
    def _first_weights(self) -> Floats:
        return with_no_column(self.layers[0].weights)

    def _from_first_sums(self, sums: Floats) -> Floats:
        values = ACTIVATIONS[self.layers[0].activation](sums)
        for layer in self.layers[1:]:
            values = ACTIVATIONS[layer.activation](values @ layer.weights + layer.bias)
        return values

    def explainer(self, parts: Sequence[Part], means: Floats) -> Explainer:
        weights, bias, _ = self.as_one_layer() if self.is_linear else self.layers[0]
        usual, by_part = bias + means @ weights, _products_by_part(parts, weights)
        usual_shares = np.array([[means[part.columns] @ weights[part.columns] for part in parts]])

        def shares(matrix: Matrix) -> Floats:
            found: Floats = by_part(matrix) - usual_shares
            if self.is_linear:
                return found
            return found @ self._mean_slopes(matrix @ weights + bias, usual)

        baseline = usual if self.is_linear else self._from_first_sums(usual)
        slopes = sum(len(layer.bias) for layer in self.layers) * self.output_count
        return Explainer(baseline, shares, len(parts) * len(bias) + slopes)

    def _mean_slopes(self, sums: Floats, usual: Floats) -> Floats:
        """[row, first unit, output] between the usual row and each row: DeepLIFT's rescale rule."""
        steps = []
        for layer, after in pairwise(self.layers):
            values, usual_values = (ACTIVATIONS[layer.activation](x) for x in (sums, usual))
            gap = np.where(sums == usual, 1, sums - usual)
            steps.append(((values - usual_values) / gap, after.weights))
            sums, usual = (x @ after.weights + after.bias for x in (values, usual_values))
        slopes = np.eye(self.output_count)[None]
        for rise, weights in reversed(steps):
            slopes = rise[:, :, None] * (weights @ slopes)
        return slopes

    def shuffled_scores(
        self, matrix: Matrix, parts: Sequence[Part], orders: Sequence[Ints]
    ) -> Iterator[list[Floats]]:
        weights, bias, _ = self.layers[0]
        sums = matrix @ weights + bias
        for part in parts:
            share = matrix.share(part, weights)
            yield [self._from_first_sums(sums + (share[order] - share)) for order in orders]

    @property
    def size(self) -> int:
        return sum(int(np.count_nonzero(x.weights)) + len(x.bias) for x in self.layers)

    @cached_property
    def row_cost(self) -> int:
        return sum(layer.weights.size for layer in self.layers[1:]) // 10

    def mapped(self, weights: Floats, bias: Floats) -> Self:
        *earlier, last = self.layers
        return type(self)([*earlier, last.then(Layer(weights, bias))], self.is_linear)

    def as_one_layer(self) -> Layer:
        assert self.is_linear
        return reduce(Layer.then, self.layers)

    def shapes(self) -> list[tuple[int, int, Activation]]:
        """The inputs, units and activation of each layer that was trained."""
        trained = self.layers[:1] if self.is_linear else self.layers
        return [(len(weights), len(bias), activation) for weights, bias, activation in trained]

    def to_data(self) -> dict[str, Any]:
        layers = [layer._asdict() for layer in self.layers]
        return {"kind": self.kind, "layers": layers, "is_linear": self.is_linear}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return cls([Layer(**layer) for layer in data["layers"]], data["is_linear"])


def _products_by_part(parts: Sequence[Part], weights: Floats) -> Callable[[Matrix], Floats]:
    """`Matrix.share` of every part, [row, part, unit], in the same few steps for any number."""
    dense, padded = sum(len(part.dense) for part in parts), with_no_column(weights)
    slots = [[*part.dense, *(dense + block for block in part.blocks)] or [-1] for part in parts]
    order, starts = np.concatenate(slots), np.cumsum([0, *map(len, slots[:-1])])
    texts = [(place, part.words) for place, part in enumerate(parts) if part.words]

    def products(matrix: Matrix) -> Floats:
        of_dense = matrix.dense[:, :, None] * weights[:dense]
        nothing = np.zeros((len(of_dense), 1, weights.shape[1]))
        by_slot = np.concatenate([of_dense, padded.take(matrix.codes, axis=0), nothing], axis=1)
        by_part: Floats = np.add.reduceat(by_slot.take(order, axis=1), starts, axis=1)
        for place, words in texts:
            assert matrix.words is not None
            by_part[:, place] += matrix.words.within(words) @ weights
        return by_part

    return products


def coefficients(scorer: Scorer) -> Layer:
    """A linear scorer's weights, before any calibration."""
    assert isinstance(scorer, Layers) and scorer.is_linear
    return scorer.layers[0]
