"""Metrics from true values and a model's outputs. They equal scikit-learn's, on numpy alone."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from app.evaluation.curves import Ranking
from app.evaluation.error_intervals import ratio_interval
from app.evaluation.uncertainty import accuracy_interval, auc_interval, calibration
from app.model.arrays import Floats, Ints, Label, Truth
from app.model.families import Family, Tweedie
from app.model.labels import label_text
from app.model.model import ABSTAIN, Model, decide
from app.model.weights import as_count, mean, of_rows, variance
from app.results.metrics import Baseline, Calibration, ClassCurves, ClassReport, Measures, Summary
from app.results.reports import Report

ScoreName = Literal[
    "auc", "accuracy", "average_precision", "log_loss", "r2", "mse", "rmse", "mae", "deviance"
]
CLASS_SCORES: tuple[ScoreName, ...] = ("accuracy", "auc", "average_precision", "log_loss")
REGRESSION_SCORES: tuple[ScoreName, ...] = ("r2", "mse", "rmse", "mae")
COVERAGE_LEVEL = 0.9
LOWER_IS_BETTER = ("log_loss", "mse", "rmse", "mae", "deviance")


class Decisions(NamedTuple):
    truth: Ints
    decided: Ints
    weights: Floats | None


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
    exposures: Floats | None = None
    """With them, `prior` is for one unit."""
    family: Family | None = None

    @classmethod
    def from_data(cls, report: Report, model: Model) -> "Scored":
        return cls(
            truth=report["truth"],
            outputs=report["outputs"],
            classes=model.classes,
            positive=model.positive,
            prior=report["prior"],
            groups=report["groups"],
            weights=report.get("weights"),
            exposures=report.get("exposures"),
            family=model.family,
        )

    def take(self, rows: Ints) -> "Scored":
        return replace(
            self,
            truth=self.truth[rows],
            outputs=self.outputs[rows],
            groups=None if self.groups is None else self.groups[rows],
            weights=of_rows(self.weights, rows),
            exposures=of_rows(self.exposures, rows),
        )

    @staticmethod
    def joined(parts: list["Scored"]) -> "Scored":
        """Each part's groups are its own."""

        def of_all(name: str) -> Any:
            arrays = [getattr(part, name) for part in parts]
            return None if arrays[0] is None else np.concatenate(arrays)

        groups = of_all("groups")
        if groups is not None:
            sizes = [len(part.truth) for part in parts]
            groups = groups * len(parts) + np.repeat(np.arange(len(parts)), sizes)
        by_row = {name: of_all(name) for name in ("truth", "outputs", "weights", "exposures")}
        return replace(parts[0], **by_row, groups=groups)

    @property
    def guesses(self) -> Floats:
        """The outputs of a model without columns."""
        guesses = np.broadcast_to(self.prior, self.outputs.shape)
        return guesses if self.exposures is None else guesses * self.exposures[:, None]

    @cached_property
    def rankings(self) -> dict[int, Ranking]:
        """The positive class against the other, or each class against the rest."""
        labels = range(self.outputs.shape[1]) if self.positive is None else [self.positive]
        return {
            label: Ranking(self.truth == label, self.outputs[:, label], self.weights)
            for label in labels
        }

    def decisions(self, threshold: float | None) -> Decisions:
        return Decisions(self.truth, decide(self.outputs, self.positive, threshold), self.weights)

    def calibration(self) -> Calibration:
        return calibration(self.truth, self.outputs, self.positive, self.weights)

    def interval(
        self, name: ScoreName, threshold: float | None = None
    ) -> tuple[float, float] | None:
        """95%, of `auc`, `accuracy`, `r2`, `rmse` or `mae`."""
        truth, related = self.truth, (self.groups, self.weights)
        if name == "auc":
            return auc_interval(self.rankings.values(), truth, *related)
        if name == "accuracy":
            return accuracy_interval(self.decisions(threshold).decided == truth, *related)
        errors, ones = truth - self.outputs[:, 0], np.ones(len(truth))
        if name == "mae":
            return ratio_interval(abs(errors), ones, *related)
        if name == "rmse":
            ends = ratio_interval(errors**2, ones, *related)
            return ends and (math.sqrt(ends[0]), math.sqrt(ends[1]))
        ends = ratio_interval(errors**2, (truth - mean(truth, self.weights)) ** 2, *related)
        return (1 - ends[1], 1 - ends[0]) if ends and np.ptp(truth) else None

    @cached_property
    def auc_interval(self) -> tuple[float, float] | None:
        return self.interval("auc")

    @property
    def rmse_interval(self) -> tuple[float, float] | None:
        return self.interval("rmse")

    def score(self, name: ScoreName, threshold: float | None) -> float | None:
        if name == "accuracy":
            truth, decided, weights = self.decisions(threshold)
            return mean(decided == truth, weights)
        if name == "log_loss":
            return mean(self.log_losses, self.weights)
        if name == "auc":
            return mean_of_defined([ranking.auc() for ranking in self.rankings.values()])
        if name == "average_precision":
            return mean_of_defined([r.average_precision() for r in self.rankings.values()])
        if name == "deviance":
            return self._deviance()
        errors = self.truth - self.outputs[:, 0]
        if name == "mae":
            return mean(np.abs(errors), self.weights)
        mse = (
            float(errors @ errors) / len(errors)
            if self.weights is None
            else mean(errors**2, self.weights)
        )
        if name == "r2":
            return 1 - mse / variance(self.truth, self.weights) if np.ptp(self.truth) else None
        return mse if name == "mse" else math.sqrt(mse)

    @property
    def log_losses(self) -> Floats:
        epsilon = np.finfo(np.float64).eps
        own = self.outputs[np.arange(len(self.truth)), self.truth]
        return np.asarray(-np.log(own.clip(epsilon, 1 - epsilon)))

    def _deviance(self) -> float | None:
        """None if a true value is outside the family's range."""
        assert isinstance(self.family, Tweedie)
        if not self.family.admits(float(self.truth.min())):
            return None
        deviances = self.family.deviances(self.truth, self.outputs[:, 0])
        return float(deviances.sum() if self.weights is None else deviances @ self.weights)

    @property
    def score_names(self) -> tuple[ScoreName, ...]:
        if isinstance(self.family, Tweedie):
            return (*REGRESSION_SCORES, "deviance")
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
        guessing = replace(self, outputs=self.guesses)
        guess = self.classes[self.prior.argmax()] if self.classes else float(self.prior[0])
        return Baseline(**guessing.scores(None), prediction=guess)

    def metrics(self, threshold: float | None, max_points: int) -> Measures:
        metrics = Measures(baseline=self.baseline())
        for name in self.score_names:
            metrics[name] = self.score(name, threshold)
        if self.classes is None:
            metrics["r2_ci"], metrics["rmse_ci"] = self.interval("r2"), self.rmse_interval
            metrics["mae_ci"] = self.interval("mae")
            return metrics
        count = len(self.classes)
        truth, decided, weights = self.decisions(threshold)
        answered = decided != ABSTAIN
        cells = (truth * count + decided)[answered].astype(np.intp)
        matrix = np.bincount(cells, of_rows(weights, answered), count**2).reshape(count, count)
        support = np.bincount(truth.astype(np.intp), weights, count)
        metrics["classes"] = self.classes
        metrics["positive_class"] = None if self.positive is None else self.classes[self.positive]
        metrics["threshold"] = threshold
        metrics["auc_ci"] = self.auc_interval
        metrics["accuracy_ci"] = self.interval("accuracy", threshold)
        metrics["calibration"] = self.calibration()
        metrics["confusion_matrix"] = [list(map(as_count, row)) for row in matrix.tolist()]
        metrics["report"] = _report(matrix, support, self.classes)
        if self.positive is None:
            metrics["per_class"] = self.curves(max_points)
            metrics["abstained"] = as_count(
                (~answered).sum() if weights is None else weights[~answered].sum()
            )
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


def _report(matrix: Truth, support: Truth, classes: list[Label]) -> ClassReport:
    """As `classification_report(output_dict=True, zero_division=0)`."""
    hits, predicted = matrix.diagonal(), matrix.sum(axis=0)
    columns = {
        "precision": hits / np.where(predicted, predicted, 1),
        "recall": hits / np.where(support, support, 1),
        "f1-score": 2 * hits / np.where(hits, predicted + support, 1),
    }
    occurs = (predicted + support) > 0

    def row(weights: Truth, rows: float) -> dict[str, float]:
        means = {name: float(np.average(v, weights=weights)) for name, v in columns.items()}
        return means | {"support": as_count(rows)}

    indexes = np.arange(len(classes))
    return {
        **{label_text(classes[i]): row(indexes == i, support[i]) for i in indexes[occurs]},
        "accuracy": float(hits.sum() / support.sum()),
        "macro avg": row(occurs, support.sum()),
        "weighted avg": row(support, support.sum()),
    }
