"""Operating points of a two-class model, chosen on some rows and reported on others."""

from dataclasses import dataclass

import numpy as np

from app.evaluation.curves import Ranking, thinned
from app.model.arrays import Floats
from app.model.weights import as_count
from app.results.metrics import ChosenPoint, OperatingPoint


@dataclass(frozen=True)
class Goals:
    min_precision: float | None = None
    min_recall: float | None = None
    costs: tuple[float, float] | None = None
    """Of a false positive and a false negative."""


def _point(ranking: Ranking, threshold: float, goals: Goals) -> OperatingPoint:
    reached = len(ranking.thresholds) - np.searchsorted(ranking.thresholds[::-1], threshold)
    tp = as_count(ranking.hits[reached - 1]) if reached else 0
    fp = as_count(ranking.false_alarms[reached - 1]) if reached else 0
    fn = ranking.positives - tp
    point = OperatingPoint(
        threshold=threshold,
        precision=tp / (tp + fp) if tp + fp else None,
        recall=tp / (tp + fn) if tp + fn else None,
        f1=2 * tp / (2 * tp + fp + fn) if tp + fp + fn else None,
        tp=tp,
        fp=fp,
        fn=fn,
        tn=ranking.negatives - fp,
    )
    if goals.costs:
        point["cost"] = goals.costs[0] * fp + goals.costs[1] * fn
    return point


def operating_points(ranking: Ranking, goals: Goals, most: int) -> list[OperatingPoint]:
    thresholds = ranking.thresholds[thinned(np.arange(len(ranking.thresholds)), most)]
    return [_point(ranking, threshold, goals) for threshold in thresholds[::-1].tolist()]


def best_points(tuning: Ranking, held_out: Ranking, goals: Goals) -> dict[str, ChosenPoint | None]:
    def reported(threshold: float) -> ChosenPoint:
        when_chosen = _point(tuning, threshold, goals)
        return ChosenPoint(**_point(held_out, threshold, goals), when_chosen=when_chosen)

    chosen = _choose(tuning, goals).items()
    return {goal: None if threshold is None else reported(threshold) for goal, threshold in chosen}


def _choose(ranking: Ranking, goals: Goals) -> dict[str, float | None]:
    def best(merit: Floats) -> float | None:
        # A hair lower, so that the row which sets it isn't lost to the last bit of a sum.
        threshold = float(ranking.thresholds[merit.argmax()]) * (1 - 1e-12)
        return threshold if merit.max() > -np.inf else None

    tp, fp, precision = ranking.hits, ranking.false_alarms, ranking.precision
    recall = tp / (ranking.positives or 1)
    chosen = {
        "f1": best(2 * tp / (tp + fp + ranking.positives)),
        "youden": best(recall - fp / (ranking.negatives or 1)),
    }
    if goals.min_precision is not None:
        chosen["min_precision"] = best(np.where(precision >= goals.min_precision, recall, -np.inf))
    if goals.min_recall is not None:
        chosen["min_recall"] = best(np.where(recall >= goals.min_recall, precision, -np.inf))
    if goals.costs:
        saving = goals.costs[1] * tp - goals.costs[0] * fp  # against calling no row positive
        chosen["cost"] = best(saving) if saving.max() > 0 or ranking.thresholds[0] == 1 else 1.0
    return chosen
