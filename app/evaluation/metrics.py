"""Metrics from true values and a model's outputs. They equal scikit-learn's, on numpy alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from app.evaluation.curves import Ranking
from app.model.arrays import Floats, Ints, Label, Truth
from app.model.model import ABSTAIN, decide


@dataclass(frozen=True)
class Scored:
    """Rows with their true values and the model's outputs."""

    truth: Truth
    """Numbers, or indexes into `classes`."""
    outputs: Floats
    classes: list[Label] | None
    positive: int | None

    @cached_property
    def rankings(self) -> dict[int, Ranking]:
        """The positive class against the other, or each class against the rest."""
        labels = range(self.outputs.shape[1]) if self.positive is None else [self.positive]
        return {label: Ranking(self.truth == label, self.outputs[:, label]) for label in labels}

    def scores(self, threshold: float | None) -> dict[str, float | None]:
        """The metrics that are one number each."""
        if self.classes is None:
            return _regression_scores(self.truth, self.outputs[:, 0])
        epsilon = np.finfo(np.float64).eps
        own = self.outputs[np.arange(len(self.truth)), self.truth].clip(epsilon, 1 - epsilon)
        rankings = self.rankings.values()
        return {
            "accuracy": float(
                np.mean(decide(self.outputs, self.positive, threshold) == self.truth)
            ),
            "auc": _mean([ranking.auc() for ranking in rankings]),
            "average_precision": _mean([ranking.average_precision() for ranking in rankings]),
            "log_loss": float(-np.log(own).mean()),
        }

    def metrics(self, threshold: float | None, max_points: int) -> dict[str, Any]:
        metrics: dict[str, Any] = self.scores(threshold)
        if self.classes is None:
            return metrics
        count, decided = len(self.classes), decide(self.outputs, self.positive, threshold)
        answered = decided != ABSTAIN
        cells = (self.truth * count + decided)[answered].astype(np.intp)
        matrix = np.bincount(cells, minlength=count**2).reshape(count, count)
        support = np.bincount(self.truth.astype(np.intp), minlength=count)
        metrics |= {
            "classes": self.classes,
            "positive_class": None if self.positive is None else self.classes[self.positive],
            "threshold": threshold,
            "confusion_matrix": matrix.tolist(),
            "report": _report(matrix, support, self.classes),
        }
        if self.positive is not None:
            return metrics | _curves(self.rankings[self.positive], max_points)
        per_class = {
            label_text(self.classes[label]): _curves(ranking, max_points)
            for label, ranking in self.rankings.items()
        }
        return metrics | {"per_class": per_class, "abstained": int((~answered).sum())}


def label_text(label: Label) -> str:
    """A label where it has to be text, such as a JSON key."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def _mean(values: list[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return sum(defined) / len(defined) if defined else None


def _regression_scores(truth: Truth, predictions: Floats) -> dict[str, float | None]:
    errors = truth - predictions
    mse = float(np.mean(errors**2))
    return {
        "r2": 1 - mse / float(truth.var()) if np.ptp(truth) else None,
        "mse": mse,
        "rmse": mse**0.5,
        "mae": float(np.mean(np.abs(errors))),
    }


def _curves(ranking: Ranking, max_points: int) -> dict[str, Any]:
    return {
        "auc": ranking.auc(),
        "average_precision": ranking.average_precision(),
        "roc": ranking.roc(max_points),
        "pr": ranking.precision_recall(max_points),
    }


def _report(matrix: Ints, support: Ints, classes: list[Label]) -> dict[str, Any]:
    """As `classification_report(output_dict=True, zero_division=0)`."""
    hits, predicted = matrix.diagonal(), matrix.sum(axis=0)
    columns = {
        "precision": hits / np.maximum(predicted, 1),
        "recall": hits / np.maximum(support, 1),
        "f1-score": 2 * hits / np.maximum(predicted + support, 1),
    }
    occurs = (predicted + support) > 0

    def row(weights: Any, rows: int) -> dict[str, float]:
        means = {name: float(np.average(v, weights=weights)) for name, v in columns.items()}
        return means | {"support": int(rows)}

    indexes = np.arange(len(classes))
    return {label_text(classes[i]): row(indexes == i, support[i]) for i in indexes[occurs]} | {
        "accuracy": float(hits.sum() / support.sum()),
        "macro avg": row(occurs, support.sum()),
        "weighted avg": row(support, support.sum()),
    }
