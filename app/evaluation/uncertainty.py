"""95% intervals on AUC and accuracy, and how well probabilities match frequencies."""

import math
from collections.abc import Iterable

import numpy as np

from app.evaluation.curves import Ranking
from app.model.arrays import Floats, Ints, Mask, Truth, distinct
from app.model.weights import are_repeats, as_count, mean
from app.results.metrics import Calibration, CalibrationBin

Z = 1.959963984540054
_BINS = 10
_PERIODS = 16


def periods(times: Floats | Ints) -> Ints:
    """Errors that are near in time go together, so an interval counts a period as a group."""
    numbers = np.empty(len(times), np.intp)
    numbers[np.argsort(times, kind="stable")] = np.arange(len(times)) * _PERIODS // len(times)
    return numbers


def auc_influence(
    rankings: Iterable[Ranking], truth: Ints, groups: Ints | None, weights: Floats | None
) -> tuple[float | None, Floats]:
    """The AUC, and each row's pull on it. The mean of several has the mean of their pulls."""
    defined = [(ranking, auc) for ranking in rankings if (auc := ranking.auc()) is not None]
    influence: Floats = np.zeros(len(truth))
    if not defined:
        return None, influence
    for ranking, _ in defined:
        influence += ranking.influence() / len(defined)
    if groups is None:
        totals = np.bincount(truth, weights)
        means = np.bincount(truth, _weighted(influence, weights)) / np.where(totals, totals, 1)
        counts = totals if are_repeats(weights) else np.bincount(truth)
        widening = np.sqrt(counts / np.maximum(counts - 1, 1))
        influence = (influence - means[truth]) * widening[truth]
    return sum(auc for _, auc in defined) / len(defined), influence


def auc_interval(
    rankings: Iterable[Ranking], truth: Ints, groups: Ints | None, weights: Floats | None = None
) -> tuple[float, float] | None:
    """DeLong's, on the logit scale."""
    auc, influence = auc_influence(rankings, truth, groups, weights)
    if auc is None:
        return None
    error = standard_error(influence, groups, weights)
    if error < 1e-12 or not 0 < auc < 1:
        return None
    logit = math.log(auc / (1 - auc))
    reach = Z * error / (auc * (1 - auc))
    return 0.5 + 0.5 * math.tanh((logit - reach) / 2), 0.5 + 0.5 * math.tanh((logit + reach) / 2)


def accuracy_interval(
    correct: Mask, groups: Ints | None, weights: Floats | None = None
) -> tuple[float, float] | None:
    """Wilson's. Grouped or weighted rows count as the independent rows that they are worth."""
    share, rows = mean(correct, weights), float(len(correct))
    if weights is not None:
        total = float(weights.sum())
        rows = total if are_repeats(weights) else total**2 / float(weights @ weights)
    if groups is not None:
        if (count := len(distinct(groups))) < 2:
            return None
        error = mean_error(correct.astype(float), groups, weights)
        rows = min(rows, share * (1 - share) / error**2) if error > 1e-12 else count
    centre = share + Z**2 / (2 * rows)
    reach = Z * math.sqrt(share * (1 - share) / rows + Z**2 / (4 * rows**2))
    scale = 1 + Z**2 / rows
    return max((centre - reach) / scale, 0), min((centre + reach) / scale, 1)


def mean_error(values: Floats, groups: Ints | None, weights: Floats | None = None) -> float:
    """The standard error of a mean."""
    total = len(values) if weights is None else weights.sum()
    return standard_error((values - mean(values, weights)) / total, groups, weights)


def standard_error(influence: Floats, groups: Ints | None, weights: Floats | None) -> float:
    """Of a score, from each row's pull on it for a weight of 1."""
    pulls = _weighted(influence, weights)
    if groups is not None:
        return _error_by_groups(pulls, groups)
    return math.sqrt(pulls @ (influence if are_repeats(weights) else pulls))


def _weighted(values: Truth, weights: Floats | None) -> Floats:
    return values if weights is None else values * weights


def _error_by_groups(influence: Floats, groups: Ints) -> float:
    """A standard error from resampling whole groups, widened as Student's t where they are few."""
    totals = np.bincount(np.unique(groups, return_inverse=True)[1], influence)
    count = len(totals)
    if count < 2:
        return 0.0
    random = np.random.default_rng(0)
    shape = min(max(200_000 // count, 10), 100), count
    sums = [totals[random.integers(count, size=shape)].sum(axis=1) for _ in range(20)]
    freedom = count - 1
    return float(np.std(sums)) * math.sqrt(count / freedom) * t_over_z(freedom)


def t_over_z(freedom: float) -> float:
    """How much wider Student's 95% interval is than the normal one."""
    return 1 + (Z**2 + 1) / (4 * freedom) + (5 * Z**4 + 16 * Z**2 + 3) / (96 * freedom**2)


def calibration(
    truth: Ints, outputs: Floats, positive: int | None, weights: Floats | None = None
) -> Calibration:
    """Of the positive class's probability; with more classes, of the likeliest's."""
    if positive is None:
        predicted, happened = outputs.max(axis=1), outputs.argmax(axis=1) == truth
    else:
        predicted, happened = outputs[:, positive], truth == positive
    brier = mean(brier_scores(truth, outputs, positive), weights)
    return Calibration(brier=brier, bins=calibration_bins(predicted, happened, weights))


def brier_scores(truth: Ints, outputs: Floats, positive: int | None) -> Floats:
    if positive is None:
        return np.asarray((outputs**2).sum(axis=1) - 2 * outputs[np.arange(len(truth)), truth] + 1)
    return np.asarray((outputs[:, positive] - (truth == positive)) ** 2)


def calibration_bins(
    predicted: Floats, happened: Mask, weights: Floats | None
) -> list[CalibrationBin]:
    place = np.searchsorted(np.linspace(0, 1, _BINS + 1)[1:-1], predicted)
    rows = np.bincount(place, weights)
    expected = np.bincount(place, _weighted(predicted, weights))
    observed = np.bincount(place, _weighted(happened, weights))
    return [
        CalibrationBin(
            low=i / _BINS,
            high=(i + 1) / _BINS,
            rows=as_count(rows[i]),
            predicted=float(expected[i] / rows[i]),
            observed=float(observed[i] / rows[i]),
        )
        for i in np.flatnonzero(rows).tolist()
    ]
