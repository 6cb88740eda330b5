"""The one trainer behind every gradient solver."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from app.errors import Invalid
from app.learners.base import Solution, TrainingSet
from app.learners.descent import Descent
from app.learners.solvers.backprop import Trainee
from app.learners.solvers.folds import assign_folds
from app.learners.solvers.optimizers import OPTIMIZERS, Optimizer
from app.model.arrays import Floats, Ints, Matrix, Truth
from app.model.families import Family
from app.model.scorers.layers import Activation, Layers
from app.model.weights import mean, of_rows
from app.results.reports import Epoch
from app.threads import one_blas_thread

_CHUNK_CELLS = 2**18
_LARGEST_EXPANSION = 2**26


@dataclass
class _Rows:
    """Rows in the trainee's form. A wide table is written out a chunk at a time."""

    trainee: Trainee
    matrix: Matrix
    truth: Truth
    weights: Floats | None
    given: Floats | None
    """The weights without those of classes, which accuracy ignores."""
    constant: bool

    def __post_init__(self) -> None:
        is_small = len(self.matrix) * self.matrix.width <= _LARGEST_EXPANSION
        self._whole = self._expanded(self.matrix) if is_small else None

    def _expanded(self, matrix: Matrix) -> Floats:
        full = replace(matrix, width=matrix.width + 1).expanded(self.trainee.parameters.dtype.type)
        full[:, -1] = self.constant
        return np.ascontiguousarray(full)

    def chunks(self, order: Ints, batch_size: int = 1) -> Iterator[tuple[Floats, Ints]]:
        size = batch_size * (_CHUNK_CELLS // (max(self.trainee.sizes) * batch_size) + 1)
        for start in range(0, len(order), size):
            rows = order[start : start + size]
            whole = self._whole
            yield self._expanded(self.matrix[rows]) if whole is None else whole.take(rows, 0), rows

    def score(self, most: float = math.inf) -> tuple[float, float]:
        """The loss, with the penalty, and the accuracy, on at most about `most` rows."""
        order = np.arange(0, len(self.truth), int(len(self.truth) / most) + 1)
        scores = [self.trainee.forward(inputs) for inputs, _ in self.chunks(order)]
        return self._summary(scores, order, self.trainee.penalty())

    def train(self, order: Ints, batch_size: int, optimizer: Optimizer) -> tuple[float, float]:
        """One epoch. As in Keras, its loss and accuracy are running means over the batches."""
        trainee, by_chunk, penalties = self.trainee, [], 0.0
        for inputs, rows in self.chunks(order, batch_size):
            goals, by_batch = trainee.goals(self.truth[rows]), []
            weights = None if self.weights is None else self.weights[rows]
            for start in range(0, len(rows), batch_size):
                part = slice(start, start + batch_size)
                batch = inputs[part]
                by_batch.append(scores := trainee.forward(batch))
                weighed = None if weights is None else weights[part]
                penalties += trainee.backward(batch, scores, goals[:, part], weighed) * len(batch)
                optimizer.step(trainee.gradient)
            by_chunk.append(np.concatenate(by_batch, axis=1))
            optimizer.forget_tiny()
        return self._summary(by_chunk, order, penalties / len(order))

    def _summary(self, parts: list[Floats], rows: Ints, penalty: float) -> tuple[float, float]:
        scores, truth = np.concatenate(parts, axis=1), self.truth[rows]
        losses = self.trainee.family.loss(scores.astype(np.float64), truth)
        total = losses.sum() if self.weights is None else losses @ self.weights[rows]
        chosen = scores.argmax(axis=0) if len(scores) > 1 else scores[0] > 0
        return float(total) / len(rows) + penalty, mean(chosen == truth, of_rows(self.given, rows))


def fit(
    data: TrainingSet,
    family: Family,
    options: Descent,
    sizes: list[int],
    *,
    l2: float,
    activation: Activation | None = None,
    initial: list[float] | None = None,
) -> Solution:
    """A linear model has no `activation`. `initial` is one output's weights and then its bias."""
    dtype = np.float64 if len(sizes) == 1 else np.float32
    trainee = Trainee([data.matrix.width, *sizes], activation or "linear", family, l2, dtype)
    random = np.random.default_rng(options.seed)
    trainee.initialise(random)
    shift, scale = 0.0, 1.0
    if family.is_rescalable and data.may_scale_target:
        shift = float(data.target.mean()) if options.has_intercept else 0.0
        scale = float(np.sqrt(np.mean((data.target - shift) ** 2))) or 1.0
    if initial is not None:
        *weights, bias = initial
        trainee.parameters[:] = [*weights, bias - shift if options.has_intercept else 0.0]
        trainee.parameters /= -scale if data.positive == 0 else scale
    # One thread is quicker on batches this small, and gives the same sums on any machine size.
    with np.errstate(all="ignore"), one_blas_thread():
        history, kept, converged = _Run(data, options, trainee, shift, scale).all_epochs(random)
    *hidden, last = trainee.served_layers()
    last = last._replace(weights=last.weights * scale, bias=last.bias * scale + shift)
    scorer = Layers([*hidden, last], is_linear=activation is None)
    return Solution(scorer, family, converged=converged, iterations=kept, history=history)


class _Run:
    def __init__(
        self, data: TrainingSet, options: Descent, trainee: Trainee, shift: float, scale: float
    ) -> None:
        self.data, self.options, self.trainee, self.unit = data, options, trainee, scale**2

        def rows(
            matrix: Matrix, truth: Truth, weights: Floats | None, given: Floats | None
        ) -> _Rows:
            truth = truth if data.class_count else (truth - shift) / scale
            if weights is not None and given is not None:
                weights = weights / given.mean()  # so that their unit doesn't change the step
            return _Rows(trainee, matrix, truth, weights, given, options.has_intercept)

        def part(chosen: Ints | slice) -> _Rows:
            weights, given = of_rows(data.row_weights, chosen), of_rows(data.given_weights, chosen)
            return rows(data.matrix[chosen], data.target[chosen], weights, given)

        spared = _spared_rows(data) if options.early_stopping else None
        self.training = part(slice(None) if spared is None else np.flatnonzero(~spared))
        self.watched = None if spared is None else part(np.flatnonzero(spared))
        self.held_out = (
            rows(*held_out, given=held_out[2]) if (held_out := data.held_out()) else None
        )

    def all_epochs(self, random: np.random.Generator) -> tuple[list[Epoch], int, bool]:
        """The history, the epoch whose weights are kept, and whether the loss has levelled."""
        options, trainee, history = self.options, self.trainee, []
        assert options.epochs and options.batch_size and options.learning_rate
        optimizer = OPTIMIZERS[options.solver](
            trainee.parameters, options.learning_rate, options.momentum
        )
        count = len(self.training.truth)
        guess = math.log(self.data.class_count) if self.data.class_count else 0
        first_loss = max(self.training.score(2000)[0], guess or float(self.training.truth.var()))
        best, best_epoch, best_loss = trainee.parameters, 0, math.inf
        for number in range(1, options.epochs + 1):
            loss, accuracy = self.training.train(
                random.permutation(count), options.batch_size, optimizer
            )
            self._check(loss, 1000 * first_loss, number)
            history.append(epoch := self._epoch(number, loss, accuracy))
            if self.watched:
                epoch["stopping_loss"] = stopping_loss = self.watched.score()[0] * self.unit
            self.data.on_progress(number / options.epochs)
            self.data.on_epoch(epoch)
            if not self.watched:
                best_epoch = number
            elif stopping_loss < best_loss:
                best, best_epoch, best_loss = trainee.parameters.copy(), number, stopping_loss
            elif number - best_epoch >= int(options.early_stopping or 0):
                break
        trainee.parameters[:] = best
        self._check(self.training.score(2000)[0], 10 * first_loss, number)
        converged = best_epoch < number or _has_levelled(history, first_loss * self.unit)
        return history, best_epoch, converged

    def _epoch(self, number: int, loss: float, accuracy: float) -> Epoch:
        epoch = Epoch(epoch=number, loss=loss * self.unit)
        if self.data.class_count:
            epoch["accuracy"] = accuracy
        if self.held_out:
            loss, accuracy = self.held_out.score()
            epoch["val_loss"] = loss * self.unit
            if self.data.class_count:
                epoch["val_accuracy"] = accuracy
        return epoch

    def _check(self, loss: float, most: float, epoch: int) -> None:
        if not (math.isfinite(loss) and loss <= most):
            raise Invalid(
                "diverged",
                f"The loss diverged by epoch {epoch}. Lower learning_rate from "
                f"{self.options.learning_rate:g}, and keep scaling on for large values.",
            )


def _spared_rows(data: TrainingSet) -> np.ndarray:
    spared: np.ndarray = assign_folds(data, 10) == 0
    if data.class_count:  # a class's only rows are needed for learning
        spared &= np.bincount(data.target[~spared], minlength=data.class_count)[data.target] > 0
    if spared.all() or not spared.any():
        detail = "There are too few rows or groups to spare any. Set early_stopping to false."
        raise Invalid("too_few_rows", detail)
    return spared


def _has_levelled(history: list[Epoch], first_loss: float) -> bool:
    """Whether the last tenth of the epochs gained under 1% of the loss before training."""
    losses = [first_loss, *(epoch["loss"] for epoch in history)]
    return losses[-1 - math.ceil(len(history) / 10)] - losses[-1] < 0.01 * min(losses[:2])
