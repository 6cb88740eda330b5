"""The one forward pass. Every model type is dense layers and a link function."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from app.model.arrays import Floats, Matrix

Activation = Literal["relu", "tanh", "sigmoid", "linear"]
Link = Literal["identity", "sigmoid", "softmax", "one_versus_rest"]
_SIGNS = np.array([[1.0, -1.0]])
_BLOCK_CELLS = 2**20


def log_sigmoid(scores: Floats) -> Floats:
    result: Floats = np.minimum(scores, 0) - np.log1p(np.exp(-np.abs(scores)))
    return result


def softmax(scores: Floats) -> Floats:
    powers: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


ACTIVATIONS: dict[Activation, Callable[[Floats], Floats]] = {
    "relu": lambda z: np.maximum(z, 0),
    "tanh": np.tanh,
    "sigmoid": lambda z: 0.5 + 0.5 * np.tanh(0.5 * z),
    "linear": lambda z: z,
}
LINKS: dict[Link, Callable[[Floats], Floats]] = {
    "identity": lambda z: z,
    "sigmoid": lambda z: np.exp(-np.logaddexp(0.0, z * _SIGNS)),
    "softmax": softmax,
    "one_versus_rest": lambda z: softmax(log_sigmoid(z)),
}


class Layer(NamedTuple):
    weights: Floats
    """[inputs, outputs]"""
    bias: Floats
    activation: Activation = "linear"


@dataclass(frozen=True)
class Network:
    """With the sigmoid link, the one score is the log-odds of the second class."""

    layers: list[Layer]
    link: Link

    @cached_property
    def _block_rows(self) -> int:
        return _BLOCK_CELLS // max(len(layer.bias) for layer in self.layers) + 1

    def scores(self, matrix: Matrix) -> Floats:
        step = self._block_rows
        if len(matrix.dense) > step:  # keeps a wide hidden layer's values from filling memory
            starts = range(0, len(matrix), step)
            return np.concatenate([self.scores(matrix[i : i + step]) for i in starts])
        return self.from_first_sums(matrix @ self.layers[0].weights + self.layers[0].bias)

    def from_first_sums(self, sums: Floats) -> Floats:
        first, *later = self.layers
        values = ACTIVATIONS[first.activation](sums)
        for layer in later:
            values = ACTIVATIONS[layer.activation](values @ layer.weights + layer.bias)
        return values

    def outputs(self, matrix: Matrix) -> Floats:
        """[row, class] probabilities, or [row, 1] predictions."""
        return LINKS[self.link](self.scores(matrix))
