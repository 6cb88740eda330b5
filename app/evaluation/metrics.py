"""Metrics from true values and a model's outputs. They equal scikit-learn's, on numpy alone."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from app.evaluation.curves import Ranking
from app.evaluation.uncertainty import accuracy_interval, auc_interval, calibration
from app.model.arrays import Floats, Ints, Label, Truth
from app.model.labels import label_text
from app.model.model import ABSTAIN, Model, decide
from app.results.metrics import Baseline, ClassCurves, ClassReport, Measures, Summary
from app.results.reports import Report

ScoreName = Literal["auc", "accuracy", "average_precision", "log_loss", "r2", "mse", "rmse", "mae"]
CLASS_SCORES: tuple[ScoreName, ...] = ("accuracy", "auc", "average_precision", "log_loss")
REGRESSION_SCORES: tuple[ScoreName, ...] = ("r2", "mse", "rmse", "mae")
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
    weights: Floats | None = None

    @classmethod
    def from_data(cls, report: Report, model: Model) -> "Scored":
        truth, outputs = report["truth"], report["outputs"]
        return cls(truth, outputs, model.classes, model.positive, report["prior"], report["groups"])

    @cached_property
    def rankings(self) -> dict[int, Ranking]:
        """The positive class against the other, or each class against the rest."""
        labels = range(self.outputs.shape[1]) if self.positive is None else [self.positive]
        return {label: Ranking(self.truth == label, self.outputs[:, label]) for label in labels}

    @cached_property
    def auc_interval(self) -> tuple[float, float] | None:
        return auc_interval(self.rankings.values(), self.truth, self.groups)

    def score(self, name: ScoreName, threshold: float | None) -> float | None:
        if name == "accuracy":
            return float(np.mean(decide(self.outputs, self.positive, threshold) == self.truth))
        if name == "log_loss":
            epsilon = np.finfo(np.float64).eps
            own = self.outputs[np.arange(len(self.truth)), self.truth]
            return float(-np.log(own.clip(epsilon, 1 - epsilon)).mean())
        if name == "auc":
            return mean_of_defined([ranking.auc() for ranking in self.rankings.values()])
        if name == "average_precision":
            return mean_of_defined([r.average_precision() for r in self.rankings.values()])
        errors = self.truth - self.outputs[:, 0]
        if name == "mae":
            return float(np.abs(errors).mean())
        mse = float(errors @ errors) / len(errors)
        if name == "r2":
            return 1 - mse / float(self.truth.var()) if np.ptp(self.truth) else None
        return mse if name == "mse" else math.sqrt(mse)

    @property
    def score_names(self) -> tuple[ScoreName, ...]:
        return REGRESSION_SCORES if self.classes is None else CLASS_SCORES

    def scores(self, threshold: float | None) -> Summary:
        scores = Summary()
        for name in self.score_names:
            scores[name] = self.score(name, threshold)
        return scores

    def summary(self, threshold: float | None) -> Summary:
        summary = self.scores(threshold)
        if self.classes is not None and self.positive is not None:
            summary["positive_class"] = self.classes[self.positive]
        return summary

    def baseline(self) -> Baseline:
        guessing = replace(self, outputs=np.broadcast_to(self.prior, self.outputs.shape))
        guess = self.classes[self.prior.argmax()] if self.classes else float(self.prior[0])
        return Baseline(**guessing.scores(None), prediction=guess)

    def metrics(self, threshold: float | None, max_points: int) -> Measures:
        metrics = Measures(baseline=self.baseline())
        for name in self.score_names:
            metrics[name] = self.score(name, threshold)
        if self.classes is None:
            return metrics
        count = len(self.classes)
        decided = decide(self.outputs, self.positive, threshold)
        answered = decided != ABSTAIN
        cells = (self.truth * count + decided)[answered].astype(np.intp)
        matrix = np.bincount(cells, minlength=count**2).reshape(count, count)
        support = np.bincount(self.truth.astype(np.intp), minlength=count)
        metrics["classes"] = self.classes
        metrics["positive_class"] = None if self.positive is None else self.classes[self.positive]
        metrics["threshold"] = threshold
        metrics["auc_ci"] = self.auc_interval
        metrics["accuracy_ci"] = accuracy_interval(decided == self.truth, self.groups)
        metrics["calibration"] = calibration(self.truth, self.outputs, self.positive)
        metrics["confusion_matrix"] = matrix.tolist()
        metrics["report"] = _report(matrix, support, self.classes)
        if self.positive is None:
            metrics["per_class"] = self.curves(max_points)
            metrics["abstained"] = int((~answered).sum())
        else:
            metrics["roc"] = self.rankings[self.positive].roc(max_points)
            metrics["pr"] = self.rankings[self.positive].precision_recall(max_points)
        return metrics

    def curves(self, max_points: int) -> dict[str, ClassCurves]:
        assert self.classes is not None
        return {
            label_text(self.classes[label]): ClassCurves(
                auc=ranking.auc(),
                average_precision=ranking.average_precision(),
                roc=ranking.roc(max_points),
                pr=ranking.precision_recall(max_points),
            )
            for label, ranking in self.rankings.items()
        }


def mean_of_defined(values: list[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return sum(defined) / len(defined) if defined else None


def _report(matrix: Ints, support: Ints, classes: list[Label]) -> ClassReport:
    """As `classification_report(output_dict=True, zero_division=0)`."""
    hits, predicted = matrix.diagonal(), matrix.sum(axis=0)
    columns = {
        "precision": hits / np.maximum(predicted, 1),
        "recall": hits / np.maximum(support, 1),
        "f1-score": 2 * hits / np.maximum(predicted + support, 1),
    }
    occurs = (predicted + support) > 0

    def row(weights: Truth, rows: int) -> dict[str, float]:
        means = {name: float(np.average(v, weights=weights)) for name, v in columns.items()}
        return means | {"support": int(rows)}

    indexes = np.arange(len(classes))
    return {
        **{label_text(classes[i]): row(indexes == i, support[i]) for i in indexes[occurs]},
        "accuracy": float(hits.sum() / support.sum()),
        "macro avg": row(occurs, support.sum()),
        "weighted avg": row(support, support.sum()),
    }
