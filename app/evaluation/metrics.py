"""Metrics from true values and a model's outputs. They equal scikit-learn's, on numpy alone."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from app.evaluation.curves import Ranking
from app.evaluation.uncertainty import accuracy_interval, auc_interval, calibration
from app.model.arrays import Floats, Ints, Label, Truth
from app.model.labels import label_text
from app.model.model import ABSTAIN, Model, decide

ScoreName = Literal["auc", "accuracy", "average_precision", "log_loss", "r2", "mse", "rmse", "mae"]
CLASS_SCORES = ("accuracy", "auc", "average_precision", "log_loss")
REGRESSION_SCORES = ("r2", "mse", "rmse", "mae")
_STORED = ("truth", "outputs", "prior", "groups")
LOWER_IS_BETTER = ("log_loss", "mse", "rmse", "mae")


@dataclass(frozen=True)
class Scored:
    """Rows with their true values and the model's outputs."""

    truth: Truth
    outputs: Floats
    classes: list[Label] | None
    positive: int | None
    prior: Floats = field(default_factory=lambda: np.empty(0))
    """The outputs of a model without columns: the training rows' class shares, or their mean."""
    groups: Ints | None = None

    def to_data(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _STORED}

    @classmethod
    def from_data(cls, report: dict[str, Any], model: Model) -> "Scored":
        stored = {name: report[name] for name in _STORED}
        return cls(classes=model.classes, positive=model.positive, **stored)

    @cached_property
    def rankings(self) -> dict[int, Ranking]:
        """The positive class against the other, or each class against the rest."""
        labels = range(self.outputs.shape[1]) if self.positive is None else [self.positive]
        return {label: Ranking(self.truth == label, self.outputs[:, label]) for label in labels}

    @cached_property
    def auc_interval(self) -> list[float] | None:
        return auc_interval(self.rankings.values(), self.truth, self.groups)

    def score(self, name: str, threshold: float | None) -> float | None:
        if name == "accuracy":
            return float(np.mean(decide(self.outputs, self.positive, threshold) == self.truth))
        if name == "log_loss":
            epsilon = np.finfo(np.float64).eps
            own = self.outputs[np.arange(len(self.truth)), self.truth]
            return float(-np.log(own.clip(epsilon, 1 - epsilon)).mean())
        if name in CLASS_SCORES:
            return mean_of_defined([getattr(each, name)() for each in self.rankings.values()])
        errors = self.truth - self.outputs[:, 0]
        if name == "mae":
            return float(np.abs(errors).mean())
        mse = float(errors @ errors) / len(errors)
        if name == "r2":
            return 1 - mse / float(self.truth.var()) if np.ptp(self.truth) else None
        return mse if name == "mse" else math.sqrt(mse)

    def scores(self, threshold: float | None) -> dict[str, float | None]:
        """The metrics that are one number each."""
        names = REGRESSION_SCORES if self.classes is None else CLASS_SCORES
        return {name: self.score(name, threshold) for name in names}

    def summary(self, threshold: float | None) -> dict[str, Any]:
        if self.classes is None or self.positive is None:
            return self.scores(threshold)
        return {**self.scores(threshold), "positive_class": self.classes[self.positive]}

    def baseline(self) -> dict[str, Any]:
        """The scores of always guessing the training rows' commonest class or mean."""
        outputs = np.broadcast_to(self.prior, self.outputs.shape)
        guess = self.classes[self.prior.argmax()] if self.classes else float(self.prior[0])
        return {"prediction": guess, **replace(self, outputs=outputs).scores(None)}

    def metrics(self, threshold: float | None, max_points: int) -> dict[str, Any]:
        metrics: dict[str, Any] = self.scores(threshold)
        if len(self.prior):
            metrics["baseline"] = self.baseline()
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
            "auc_ci": self.auc_interval,
            "accuracy_ci": accuracy_interval(decided == self.truth, self.groups),
            "calibration": calibration(self.truth, self.outputs, self.positive),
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


def mean_of_defined(values: list[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return sum(defined) / len(defined) if defined else None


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
