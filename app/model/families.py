"""What scores mean: the link to predictions, and the loss that a solver minimises.

A new family is one class here and its name in `family_of`.
"""

from abc import ABC, abstractmethod

import numpy as np

from app.model.arrays import Floats, Ints, Truth

_SIGNS = np.array([[1.0, -1.0]])
_AGAINST_AND_FOR, _SUMS = -_SIGNS, np.ones((2, 2))
_LARGEST_LOG = 300
_FACTORS = 16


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


def _weighted(values: Floats, weights: Floats | None) -> Floats:
    """In place."""
    return values if weights is None else np.multiply(values, weights, out=values)


def _sum_of_logs(values: Floats, weights: Floats | None) -> float:
    """A logarithm costs as much as many products. Values that are far above 1 may give infinity."""
    if weights is None:
        values = np.multiply.reduceat(values, np.arange(0, len(values), _FACTORS))
    return float(_weighted(np.log(values), weights).sum())


class Family(ABC):
    """Except in `outputs`, scores are [output, row], along which a solver's sums are quick."""

    link: str
    """Its name in a saved model."""
    activation: str
    """What Keras calls a last layer with this link."""
    power: float | None = None
    """Under a log link, the variance is in proportion to the mean to this power."""
    has_dispersion = False
    """Whether the errors' size is estimated, and doesn't follow from the mean."""
    has_classes = False
    is_rescalable = False
    """Whether shifting and scaling the truth only shifts and scales the best scores."""

    @abstractmethod
    def outputs(self, scores: Floats) -> Floats:
        """[row, class] probabilities, or [row, 1] predictions, from [row, output] scores."""

    @abstractmethod
    def best_constant(self, truth: Truth, weights: Floats | None) -> Floats:
        """The scores of a model without columns."""

    def best_beside(self, offset: Floats | None, truth: Truth, weights: Floats | None) -> Floats:
        """The best constant to add to each row's `offset`, which only a log link can have."""
        assert offset is None
        return self.best_constant(truth, weights)

    @abstractmethod
    def loss(self, scores: Floats, truth: Truth) -> Floats:
        """Of each row."""

    @abstractmethod
    def gradient(self, scores: Floats, goals: Truth, factor: float = 1.0) -> Floats:
        """Of `factor` × the loss. `goals` come from `as_goals`, once for many small batches."""

    @abstractmethod
    def curvature(self, scores: Floats, truth: Truth) -> Floats:
        """The loss's second derivative in each score."""

    def total_and_gradient(
        self, scores: Floats, truth: Truth, weights: Floats | None
    ) -> tuple[float, Floats]:
        """The loss of all rows, and its slope in each score.

        It is an exact solver's inner loop, so a family may share work, and overwrite `scores`.
        """
        slopes = self.gradient(scores, as_goals(truth, len(scores)))
        return _weighted(self.loss(scores, truth), weights).sum(), _weighted(slopes, weights)

    def among_more_classes(self, seen: Ints) -> tuple["Family", Ints]:
        """The family once other classes join those `seen`, and the class that each score is of."""
        return self, seen


class SquaredError(Family):
    link, activation = "identity", "linear"
    is_rescalable = has_dispersion = True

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


class Tweedie(Family):
    """Amounts that are never negative. The score is the log of the mean, and the loss is half the
    unit deviance. Power 1 is the Poisson family, and 2 the gamma."""

    link, activation = "log", "exponential"
    power: float

    def __init__(self, power: float, has_dispersion: bool = True) -> None:
        self.power, self.has_dispersion = float(power), has_dispersion

    def outputs(self, scores: Floats) -> Floats:
        return _exp(scores)

    def best_constant(self, truth: Truth, weights: Floats | None) -> Floats:
        return np.array([np.log(max(np.average(truth, weights=weights), 1e-100))])

    def best_beside(self, offset: Floats | None, truth: Truth, weights: Floats | None) -> Floats:
        if offset is None:
            return self.best_constant(truth, weights)
        precision = self.information(offset) * (1 if weights is None else weights)
        return self.best_constant(truth * _exp(-offset), precision)

    def loss(self, scores: Floats, truth: Truth) -> Floats:
        is_zero = truth == 0
        logs = np.log(np.where(is_zero, 1, truth))
        gap, rising, falling = scores[0] - logs, 2 - self.power, 1 - self.power
        # Written in the gap, so that a large truth's terms don't cancel one another's digits.
        losses = _exp(rising * logs) * (_integral(rising, gap) - _integral(falling, gap))
        if is_zero.any():
            losses[is_zero] = self.information(scores[0][is_zero]) / rising
        return np.asarray(losses)

    def gradient(self, scores: Floats, goals: Truth, factor: float = 1.0) -> Floats:
        return np.asarray(factor * (self.information(scores) - self._pull(scores, goals)))

    def curvature(self, scores: Floats, truth: Truth) -> Floats:
        """Above power 2 the loss isn't convex, so this is its expected curvature."""
        if not 1 < self.power <= 2:
            return self.information(scores)
        pull = self._pull(scores, truth)
        return np.asarray((2 - self.power) * self.information(scores) + (self.power - 1) * pull)

    def information(self, scores: Floats) -> Floats:
        """The expected curvature."""
        return _exp((2 - self.power) * scores)

    def _pull(self, scores: Floats, truth: Truth) -> Floats:
        return truth if self.power == 1 else truth * _exp((1 - self.power) * scores)

    def admits(self, truth: float) -> bool:
        return truth > 0 or (truth == 0 and self.power < 2)

    def deviances(self, truth: Truth, means: Floats) -> Floats:
        return np.asarray(2 * self.loss(np.log(means)[None], truth).clip(0))

    def pearson_residuals(self, truth: Truth, means: Floats) -> Floats:
        return np.asarray((truth - means) / means ** (self.power / 2))


def _exp(exponents: Floats) -> Floats:
    """Never 0, and small enough to square."""
    return np.asarray(np.exp(exponents.clip(-_LARGEST_LOG, _LARGEST_LOG)))


def _integral(rate: float, end: Floats) -> Floats:
    """Of exp(rate × t), from 0."""
    return np.expm1(np.minimum(rate * end, _LARGEST_LOG)) / rate if rate else end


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
        odds: Floats = np.exp(np.minimum(scores.dot(_AGAINST_AND_FOR), 0.0))  # the larger is 1
        odds /= odds.dot(_SUMS)
        return odds

    def best_constant(self, truth: Truth, weights: Floats | None) -> Floats:
        share = np.average(truth, weights=weights)
        return np.array([np.log(share / (1 - share))])

    def total_and_gradient(
        self, scores: Floats, truth: Truth, weights: Floats | None
    ) -> tuple[float, Floats]:
        slopes = _SIGNS.take(truth)
        with np.errstate(over="ignore", invalid="ignore"):
            odds = np.exp(scores[0] * slopes)  # against the truth
            total = _sum_of_logs(whole := 1 + odds, weights)
        if not np.isfinite(total):
            return super().total_and_gradient(scores, truth, weights)
        slopes *= odds
        slopes /= whole
        return total, _weighted(slopes, weights)[None]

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

    def total_and_gradient(
        self, scores: Floats, truth: Truth, weights: Floats | None
    ) -> tuple[float, Floats]:
        true_cells = truth * len(truth) + np.arange(len(truth))
        scores -= scores.max(axis=0)
        slopes = np.exp(scores, order="C")
        sums = slopes.sum(axis=0)
        slopes *= 1 / sums
        slopes.ravel()[true_cells] -= 1
        total = _sum_of_logs(sums, weights) - _weighted(scores.take(true_cells), weights).sum()
        return total, _weighted(slopes, weights)


SQUARED_ERROR = SquaredError()
SIGMOID = Sigmoid()
SOFTMAX = Softmax()
ONE_VERSUS_REST = OneVersusRest()
FAMILIES = {family.link: family for family in (SQUARED_ERROR, SIGMOID, SOFTMAX, ONE_VERSUS_REST)}
POISSON = Tweedie(1, has_dispersion=False)
GAMMA = Tweedie(2)


def family_of(link: str, power: float | None) -> Family:
    return FAMILIES[link] if power is None else Tweedie(power)
