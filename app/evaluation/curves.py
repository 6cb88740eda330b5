"""ROC and precision-recall, from one sort of the scores."""

import numpy as np

from app.model.arrays import Floats, Ints, Mask, Truth
from app.model.weights import as_count
from app.results.metrics import PrecisionRecall, Roc


class Ranking:
    """How many rows of each kind score at least each distinct score, from the highest down."""

    def __init__(self, positive: Mask, scores: Floats, weights: Floats | None = None) -> None:
        order = np.argsort(scores)[::-1]
        ordered = scores[order]
        last = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))
        self._positive, self._order, self._last = positive, order, last
        self.thresholds = ordered[last]
        self.hits: Truth
        self.false_alarms: Truth
        if weights is None:
            self.hits = np.cumsum(positive[order])[last]
            self.false_alarms = last + 1 - self.hits
        else:
            self.hits = np.cumsum((weights * positive)[order])[last]
            self.false_alarms = np.cumsum((weights * ~positive)[order])[last]
        self.positives, self.negatives = as_count(self.hits[-1]), as_count(self.false_alarms[-1])

    @property
    def precision(self) -> Floats:
        precision: Floats = self.hits / (self.hits + self.false_alarms)
        return precision

    def auc(self) -> float | None:
        if not (self.positives and self.negatives):
            return None
        area = np.trapezoid(np.append(0, self.hits), np.append(0, self.false_alarms))
        return float(area) / (self.positives * self.negatives)

    def influence(self) -> Floats:
        """A row's pull, by weight: DeLong's placement, less the AUC, over its kind's count."""
        auc = self.auc() or 0.0
        new_hits, new_alarms = np.diff(self.hits, prepend=0), np.diff(self.false_alarms, prepend=0)
        alarms_above = (self.false_alarms - new_alarms / 2) / self.negatives
        hits_above = (self.hits - new_hits / 2) / self.positives
        if_positive = (1 - alarms_above - auc) / self.positives
        if_negative = (hits_above - auc) / self.negatives
        place = np.empty(len(self._order), np.intp)
        place[self._order] = np.repeat(np.arange(len(self.hits)), np.diff(self._last, prepend=-1))
        return np.where(self._positive, if_positive[place], if_negative[place])

    def average_precision(self) -> float | None:
        if not self.positives:
            return None
        return float(np.diff(self.hits, prepend=0) @ self.precision) / self.positives

    def roc(self, max_points: int) -> Roc | None:
        if not (self.positives and self.negatives):
            return None
        bends = np.ones(len(self.hits), bool)
        bends[1:-1] = (np.diff(self.hits, 2) != 0) | (np.diff(self.false_alarms, 2) != 0)
        kept = thinned(np.flatnonzero(bends), max_points - 1)
        return Roc(
            fpr=[0.0, *(self.false_alarms[kept] / self.negatives).tolist()],
            tpr=[0.0, *(self.hits[kept] / self.positives).tolist()],
            thresholds=[None, *self.thresholds[kept].tolist()],
        )

    def precision_recall(self, max_points: int) -> PrecisionRecall | None:
        """As in scikit-learn, the last point is recall 0 and has no threshold."""
        if not self.positives:
            return None
        kept = thinned(np.arange(len(self.hits)), max_points - 1)[::-1]
        return PrecisionRecall(
            precision=[*self.precision[kept].tolist(), 1.0],
            recall=[*(self.hits[kept] / self.positives).tolist(), 0.0],
            thresholds=self.thresholds[kept].tolist(),
        )


def auc_of(positive: Mask, scores: Floats, weights: Floats | None) -> float | None:
    """Where no curve is wanted. Sorting the values alone is several times quicker."""
    if weights is not None:
        return Ranking(positive, scores, weights).auc()
    hits, others = np.sort(scores[positive]), np.sort(scores[~positive])
    if not (pairs := len(hits) * len(others)):
        return None
    return int((others.searchsorted(hits) + others.searchsorted(hits, "right")).sum()) / 2 / pairs


def thinned(points: Ints, most: int) -> Ints:
    """At most `most` evenly spread points, with the last among them."""
    if len(points) <= most:
        return points
    return points[np.linspace(len(points) - 1, 0, most).round().astype(np.intp)[::-1]]
