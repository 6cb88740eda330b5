"""How much better one model is than another on the same rows, with a 95% interval."""

from typing import NamedTuple

import numpy as np

from app.evaluation.metrics import LOWER_IS_BETTER, Scored
from app.evaluation.uncertainty import Z, auc_influence, standard_error, t_over_z
from app.model.arrays import Floats
from app.model.model import decide
from app.model.weights import mean, variance
from app.results.life import CompareMetric


class Side(NamedTuple):
    scored: Scored
    threshold: float | None

    def score(self, metric: CompareMetric) -> float | None:
        return self.scored.score(metric, self.threshold)

    @property
    def decisions(self) -> Floats:
        return decide(self.scored.outputs, self.scored.positive, self.threshold).astype(float)


def reach_of_difference(a: Side, b: Side, metric: CompareMetric) -> float:
    """Rows pull on both scores alike, so the difference is far surer than either."""
    scored = a.scored
    pulls = _influence(b, metric) - _influence(a, metric)
    if metric == "rmse":
        pulls /= (a.score(metric) or 0) + (b.score(metric) or 0) or 1
    elif metric == "r2":
        pulls /= variance(scored.truth, scored.weights)
    error = standard_error(pulls, scored.groups, scored.weights)
    if scored.groups is not None:
        return Z * error
    rows = np.bincount(scored.truth) if metric == "auc" else np.array([len(scored.truth)])
    return Z * error * t_over_z(max(rows[rows > 1].min() - 1, 1))


def b_is_ahead(difference: float, metric: CompareMetric) -> bool:
    return (difference < 0) == (metric in LOWER_IS_BETTER)


def agreement(a: Side, b: Side) -> float | None:
    if a.scored.classes:
        return mean(a.decisions == b.decisions, a.scored.weights)
    first, second = a.scored.outputs[:, 0], b.scored.outputs[:, 0]
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else None


def _influence(side: Side, metric: CompareMetric) -> Floats:
    """Each row's pull on the score, for a weight of 1. For RMSE and R², on the squared error."""
    scored = side.scored
    truth, weights = scored.truth, scored.weights
    if metric == "auc":
        return auc_influence(scored.rankings.values(), truth, scored.groups, weights)[1]
    if metric == "accuracy":
        by_row = (side.decisions == truth).astype(float)
    elif metric == "log_loss":
        by_row = scored.log_losses
    elif metric == "mae":
        by_row = abs(truth - scored.outputs[:, 0])
    else:
        by_row = (truth - scored.outputs[:, 0]) ** 2
    total = len(truth) if weights is None else weights.sum()
    return np.asarray((by_row - mean(by_row, weights)) / total)
