"""The loss after each round of boosting, on samples of the rows."""

from dataclasses import dataclass

import numpy as np

from app.learners.base import TrainingSet
from app.learners.solvers.standard_target import StandardTarget
from app.model.arrays import Floats, Ints, Matrix, Truth
from app.model.families import Family
from app.model.scorers.forest import Forest
from app.model.scorers.trees import Ratings
from app.model.weights import mean, of_rows
from app.results.reports import Epoch

_MOST_ROWS = 1000
_USUAL_ROUNDS = 100


@dataclass
class _Rows:
    matrix: Matrix
    truth: Truth
    weights: Floats | None
    features: Floats
    sums: Floats
    """[output, row] of the trees so far."""


class LearningCurve:
    def __init__(
        self,
        data: TrainingSet,
        family: Family,
        target: StandardTarget,
        ratings: Ratings,
        train: Ints,
        stop: Ints | None,
    ) -> None:
        self.history: list[Epoch] = []
        self._data, self._family, self._target = data, family, target

        def sample(matrix: Matrix, truth: Truth, weights: Floats | None, rows: Ints) -> _Rows:
            rows = np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]
            some, sums = matrix[rows], np.zeros((data.outputs, len(rows)))
            return _Rows(some, truth[rows], of_rows(weights, rows), ratings.features(some), sums)

        own = data.matrix, data.target, data.row_weights
        self._training = sample(*own, train)
        self._stopping = None if stop is None else sample(*own, stop)
        held_out = data.held_out()
        self._held_out = held_out and sample(*held_out, np.arange(len(held_out[1])))

    def add(self, forest: Forest, start: Floats) -> None:
        """The next rounds."""
        first = len(self.history) + 1
        losses = self._losses(self._training, forest, start)
        epochs = [Epoch(epoch=first + i, loss=loss) for i, loss in enumerate(losses)]
        if self._held_out:
            for epoch, loss in zip(
                epochs, self._losses(self._held_out, forest, start), strict=True
            ):
                epoch["val_loss"] = loss
        if self._stopping:
            for epoch, loss in zip(
                epochs, self._losses(self._stopping, forest, start), strict=True
            ):
                epoch["stopping_loss"] = loss
        self.history += epochs
        for epoch in epochs:
            self._data.on_epoch(epoch)
        rounds = len(self.history)  # nobody knows when it will stop
        self._data.on_progress(rounds / (rounds + _USUAL_ROUNDS))

    def _losses(self, rows: _Rows, forest: Forest, start: Floats) -> list[float]:
        leaves = np.concatenate([leaves for _, leaves in forest.leaves(rows.features)])
        losses = []
        for values in forest.values.take(leaves).reshape(-1, *rows.sums.shape):
            rows.sums += values
            scores = (rows.sums.T + start) * self._target.scale + self._target.shift
            loss = self._family.loss(rows.matrix.with_offset(scores).T, rows.truth)
            losses.append(mean(loss, rows.weights))
        return losses
