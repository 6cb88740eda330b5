"""What scores mean: the link to predictions, and the loss that a solver minimises.

A new family is one class here and its name in `FAMILIES`.
"""

from abc import ABC, abstractmethod

import numpy as np

from app.model.arrays import Floats, Ints, Truth

_SIGNS = np.array([[1.0, -1.0]])
_AGAINST_AND_FOR, _SUMS = -_SIGNS, np.ones((2, 2))
_LARGEST_EXPONENT = 700


def sigmoid(scores: Floats) -> Floats:
    result: Floats = np.tanh(0.5 * scores)
    result += 1
    result *= 0.5
    return result


def softmax(scores: Floats, axis: int = 1) -> Floats:
    powers: Floats = np.exp(scores - scores.max(axis=axis, keepdims=True))
    powers /= powers.sum(axis=axis, keepdims=True)
    return powers


def as_goals(truth: Truth, outputs: int) -> Truth:
    """The truth as [output, row]: itself for one output, and one-hot for several."""
    return truth[None] if outputs == 1 else truth == np.arange(outputs)[:, None]


class Family(ABC):
    """Except in `outputs`, scores are [output, row], along which a solver's sums are quick."""

    link: str
    """Its name in a saved model."""
    activation: str
    """What Keras calls a last layer with this link."""
    has_classes = False
    is_rescalable = False
    """Whether shifting and scaling the truth only shifts and scales the best scores."""

    @abstractmethod
    def outputs(self, scores: Floats) -> Floats:
        """[row, class] probabilities, or [row, 1] predictions, from [row, output] scores."""

    @abstractmethod
    def best_constant(self, truth: Truth, weights: Floats | None) -> Floats:
        """The scores of a model without columns."""

    @abstractmethod
    def loss(self, scores: Floats, truth: Truth) -> Floats:
        """Of each row."""

    @abstractmethod
    def gradient(self, scores: Floats, goals: Truth, factor: float = 1.0) -> Floats:
        """Of `factor` × the loss. `goals` come from `as_goals`, once for many small batches."""

    @abstractmethod
    def curvature(self, scores: Floats, truth: Truth) -> Floats:
        """The loss's second derivative in each score."""

    def loss_and_gradient(self, scores: Floats, truth: Truth) -> tuple[Floats, Floats]:
        """An exact solver's inner loop, so a family may share work, and overwrite `scores`."""
        return self.loss(scores, truth), self.gradient(scores, as_goals(truth, len(scores)))

    def among_more_classes(self, seen: Ints) -> tuple["Family", Ints]:
        """The family once other classes join those `seen`, and the class that each score is of."""
        return self, seen


class SquaredError(Family):
    link, activation = "identity", "linear"
    is_rescalable = True

    def outputs(self, scores: Floats) -> Floats:
        return scores

    def best_constant(self, truth: Truth, weights: Floats | None) -> Floats:
        return np.array([np.average(truth, weights=weights)])

    def loss(self, scores: Floats, truth: Truth) -> Floats:
        return np.asarray((scores[0] - truth) ** 2)

    def gradient(self, scores: Floats, goals: Truth, factor: float = 1.0) -> Floats:
        slopes: Floats = scores - goals
        slopes *= 2 * factor
        return slopes

    def curvature(self, scores: Floats, truth: Truth) -> Floats:
        return np.full_like(scores, 2)


class OneVersusRest(Family):
    """Each score is the log-odds of its class against all the others."""

    link, activation = "one_versus_rest", "sigmoid"
    has_classes = True

    def outputs(self, scores: Floats) -> Floats:
        log_chances = np.minimum(scores, 0) - np.log1p(np.exp(-np.abs(scores)))
        return softmax(log_chances)

    def best_constant(self, truth: Truth, weights: Floats | None) -> Floats:
        counts = np.bincount(truth, weights)
        return np.asarray(np.log(counts / (counts.sum() - counts)))

    def loss(self, scores: Floats, truth: Truth) -> Floats:
        losses = np.logaddexp(0, scores) - as_goals(truth, len(scores)) * scores
        return np.asarray(losses.sum(axis=0))

    def gradient(self, scores: Floats, goals: Truth, factor: float = 1.0) -> Floats:
        slopes = sigmoid(scores)
        slopes -= goals
        slopes *= factor
        return slopes

    def curvature(self, scores: Floats, truth: Truth) -> Floats:
        odds = np.exp(-np.abs(scores))  # of the less likely side, which keeps its digits
        chances: Floats = odds / (1 + odds)
        return chances * (1 - chances)


class Sigmoid(OneVersusRest):
    """Two classes, whose one score is the log-odds of the second."""

    link = "sigmoid"

    def outputs(self, scores: Floats) -> Floats:
        odds: Floats = np.exp(np.minimum(scores @ _AGAINST_AND_FOR, 0))  # the larger of them is 1
        odds /= odds @ _SUMS
        return odds

    def best_constant(self, truth: Truth, weights: Floats | None) -> Floats:
        share = np.average(truth, weights=weights)
        return np.array([np.log(share / (1 - share))])

    def loss_and_gradient(self, scores: Floats, truth: Truth) -> tuple[Floats, Floats]:
        against = _SIGNS.take(truth)
        wrongness = scores[0] * against
        if wrongness.max() < _LARGEST_EXPONENT:
            odds = np.exp(wrongness)
            losses = np.log1p(odds)
        else:
            odds = np.exp(np.minimum(wrongness, _LARGEST_EXPONENT))
            losses = np.logaddexp(0, wrongness)
        return losses, (against * odds / (1 + odds))[None]

    def among_more_classes(self, seen: Ints) -> tuple[Family, Ints]:
        return SOFTMAX, seen[1:]


class Softmax(Family):
    """One score for each class. Between two scores, the loss curves by -pₐ p_b."""

    link = activation = "softmax"
    has_classes = True

    def outputs(self, scores: Floats) -> Floats:
        return softmax(scores)

    def best_constant(self, truth: Truth, weights: Floats | None) -> Floats:
        logs = np.log(np.bincount(truth, weights))
        return np.asarray(logs - logs.mean())

    def loss(self, scores: Floats, truth: Truth) -> Floats:
        scores = scores - scores.max(axis=0)
        return np.asarray(np.log(np.exp(scores).sum(axis=0)) - scores[truth, np.arange(len(truth))])

    def gradient(self, scores: Floats, goals: Truth, factor: float = 1.0) -> Floats:
        slopes: Floats = np.exp(scores - np.maximum.reduce(scores))  # `max` is slower to call
        slopes /= np.add.reduce(slopes)
        slopes -= goals
        slopes *= factor
        return slopes

    def curvature(self, scores: Floats, truth: Truth) -> Floats:
        chances = softmax(scores, axis=0)
        return chances * (1 - chances)

    def loss_and_gradient(self, scores: Floats, truth: Truth) -> tuple[Floats, Floats]:
        true_cells = truth * len(truth) + np.arange(len(truth))
        scores -= scores.max(axis=0)
        slopes = np.exp(scores, order="C")
        sums = slopes.sum(axis=0)
        slopes *= 1 / sums
        slopes.ravel()[true_cells] -= 1
        return np.log(sums) - scores.take(true_cells), slopes


SQUARED_ERROR = SquaredError()
SIGMOID = Sigmoid()
SOFTMAX = Softmax()
ONE_VERSUS_REST = OneVersusRest()
FAMILIES = {family.link: family for family in (SQUARED_ERROR, SIGMOID, SOFTMAX, ONE_VERSUS_REST)}
