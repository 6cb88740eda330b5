"""A network in training: its loss and the loss's gradient.

    loss = mean over the batch of weightᵢ · lossᵢ  +  l2 · Σw²

All parameters are one flat vector, so that an optimizer's step is a few array operations. A layer
is a [units, inputs + 1] view of it with the bias last, and values are [units + 1, batch] with a
last row of ones.
"""

from itertools import pairwise

import numpy as np

from app.model.arrays import Floats, Truth
from app.model.families import Family, as_goals, sigmoid
from app.model.scorers.layers import Activation, Layer


class Trainee:
    def __init__(
        self,
        sizes: list[int],
        activation: Activation,
        family: Family,
        l2: float,
        dtype: type[np.floating] = np.float64,
    ) -> None:
        self.sizes, self.activation, self.family, self.l2 = sizes, activation, family, l2
        count = sum((inputs + 1) * units for inputs, units in pairwise(sizes))
        self.parameters, self.gradient, self._decay = np.zeros((3, count), dtype)
        self.layers, self._slopes = self._views(self.parameters), self._views(self.gradient)
        for layer in self._views(self._decay):
            layer[:, :-1] = 2 * l2
        self._hidden: dict[int, list[tuple[Floats, Floats]]] = {}

    def _views(self, flat: Floats) -> list[Floats]:
        shapes = [(units, inputs + 1) for inputs, units in pairwise(self.sizes)]
        parts = np.split(flat, np.cumsum([rows * columns for rows, columns in shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def initialise(self, random: np.random.Generator) -> None:
        """Glorot uniform weights and zero biases, as Keras's Dense."""
        for layer in self.layers:
            limit = np.sqrt(6 / (sum(layer.shape) - 1))
            layer[:, :-1] = random.uniform(-limit, limit, layer[:, :-1].shape)

    def served_layers(self) -> list[Layer]:
        *hidden, last = (
            Layer(layer[:, :-1].T.astype(float, order="C"), layer[:, -1].astype(float))
            for layer in self.layers
        )
        return [*(layer._replace(activation=self.activation) for layer in hidden), last]

    def penalty(self) -> float:
        return float(self._decay * self.parameters @ self.parameters) / 2 if self.l2 else 0.0

    def forward(self, batch: Floats) -> Floats:
        """[outputs, row] scores of a [row, inputs + 1] batch."""
        if (hidden := self._hidden.get(len(batch))) is None:
            padded = [np.ones((units + 1, len(batch)), batch.dtype) for units in self.sizes[1:-1]]
            hidden = self._hidden[len(batch)] = [(values, values[:-1]) for values in padded]
        values = batch.T
        for layer, (with_ones, units) in zip(self.layers, hidden, strict=False):
            layer.dot(values, out=units)
            if self.activation == "relu":
                np.maximum(units, 0, out=units)
            elif self.activation == "tanh":
                np.tanh(units, out=units)
            elif self.activation == "sigmoid":
                units[:] = sigmoid(units)
            values = with_ones
        scores: Floats = self.layers[-1].dot(values)
        return scores

    def backward(
        self, batch: Floats, scores: Floats, goals: Floats, weights: Floats | None
    ) -> float:
        """Fill `gradient` after `forward`, and return the penalty. `goals` is like `scores`."""
        error = self.family.gradient(scores, goals, 1 / len(batch))
        if weights is not None:
            error *= weights
        hidden = self._hidden[len(batch)]
        for i in range(len(hidden), 0, -1):
            with_ones, units = hidden[i - 1]
            error.dot(with_ones.T, out=self._slopes[i])
            error = self.layers[i].T.dot(error)[:-1]
            if self.activation == "relu":
                error *= units > 0
            elif self.activation == "tanh":
                error *= 1 - units * units
            elif self.activation == "sigmoid":
                error *= units * (1 - units)
        error.dot(batch, out=self._slopes[0])
        if not self.l2:
            return 0.0
        shrink = self._decay * self.parameters
        self.gradient += shrink
        return float(shrink.dot(self.parameters)) / 2

    def goals(self, truth: Truth) -> Floats:
        return np.asarray(as_goals(truth, self.sizes[-1]), self.parameters.dtype)
