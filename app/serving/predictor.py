"""A loaded model version: what may be asked of it, and its answers as plain values."""

import math
import pickle
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any, Self

import msgspec
import numpy as np

from app.errors import Invalid
from app.model.arrays import Inputs
from app.model.model import Model, Prediction
from app.model.terms.base import Note
from app.results.predictions import Predictions, RowWarning
from app.serving.rows import RowReader

_FEWEST_TOGETHER = 4
_NO_ERRORS_KEPT = "it had too few rows, or is from an older release. Train it again"


class Question(msgspec.Struct):
    inputs: Inputs
    threshold: float | None = None
    explain: bool = False
    interval: float | None = None
    ids: list[str] | None = None
    """The answers are kept by them."""


class Predictor:
    def __init__(self, ref: str, model: Model, most_cells: float = math.inf) -> None:
        """`most_cells` is the reader's, and holds in this process alone."""
        self.ref, self.model, self._most_cells = ref, model, most_cells
        self._labels = np.array([*(model.classes or ()), None], object)  # ABSTAIN is the last

    def __reduce__(self) -> tuple[object, ...]:
        return _arrived, (self.ref, _pickled(self))

    @cached_property
    def reader(self) -> RowReader:
        """It reads every level in advance, which a report or a file has no use for."""
        return RowReader(self.model.signature, self._most_cells)

    def with_reader(self) -> Self:
        """So that its first request needn't wait."""
        _ = self.reader
        return self

    def labels(self, prediction: Prediction) -> Any:
        """Each row's class, or its number."""
        if prediction.decisions is None:
            return prediction.outputs.ravel().tolist()
        return self._labels.take(prediction.decisions).tolist()

    def threshold(self, asked: float | None) -> float | None:
        if asked is not None and self.model.classes is None:
            detail = f"{self.ref} predicts a number, so it has no threshold. Remove the field."
            raise Invalid("ignored_field", detail)
        return self.model.threshold if asked is None else asked

    def predict(self, question: Question) -> Prediction:
        if (interval := question.interval) is not None and not self.model.has_intervals:
            why = "it predicts classes" if self.model.classes else _NO_ERRORS_KEPT
            raise Invalid("not_applicable", f"{self.ref} has no prediction intervals, as {why}.")
        threshold = self.threshold(question.threshold)
        return self.model.predict(question.inputs, threshold, question.explain, interval)

    def answer(
        self,
        inputs: Inputs,
        threshold: float | None = None,
        explain: bool = False,
        interval: float | None = None,
    ) -> Predictions:
        """The reply of /predict, for use without a server."""
        return self.as_reply(self.predict(Question(inputs, threshold, explain, interval)))

    def as_reply(self, prediction: Prediction) -> Predictions:
        classes, positive = self.model.classes, self.model.positive
        warnings = row_warnings(prediction.notes) if prediction.notes else []
        if classes is None:
            numbers = self.labels(prediction)
            reply = Predictions(model=self.ref, predictions=numbers, warnings=warnings)
        else:
            reply = {
                "model": self.ref,
                "classes": classes,
                "positive_class": None if positive is None else classes[positive],
                "threshold": prediction.threshold,
                "predictions": self.labels(prediction),
                "probabilities": prediction.outputs.tolist(),
                "warnings": warnings,
            }
        if prediction.explanation is not None:
            names, shares = self.model.signature.names, prediction.explanation.shares.tolist()
            reply["contributions"] = [dict(zip(names, x, strict=True)) for x in shares]
            reply["baseline"] = prediction.explanation.baseline.tolist()
        if prediction.intervals is not None:
            reply["intervals"] = prediction.intervals.tolist()
        return reply


class Asked(msgspec.Struct):
    predictor: Predictor
    question: Question
    prediction: Prediction | None = None


def predict_together(waiting: Iterable[Asked]) -> None:
    """Answers the plain questions of one row that share a model."""
    alike: dict[tuple[Predictor, float | None], list[Asked]] = defaultdict(list)
    for asked in waiting:
        question = asked.question
        if len(question.inputs.numbers) == 1 and not (question.explain or question.interval):
            alike[asked.predictor, question.threshold].append(asked)
    for (predictor, threshold), group in alike.items():
        if len(group) >= _FEWEST_TOGETHER:
            with suppress(Exception):  # each is then answered alone, and meets its own failure
                inputs = Inputs.joined([asked.question.inputs for asked in group])
                predictions = predictor.model.predict_each(inputs, predictor.threshold(threshold))
                for asked, prediction in zip(group, predictions, strict=True):
                    asked.prediction = prediction


@lru_cache(maxsize=2)
def _pickled(predictor: Predictor) -> bytes:
    return pickle.dumps(predictor.model)


@lru_cache(maxsize=2)
def _arrived(ref: str, model: bytes) -> Predictor:
    """In a worker, whose next request is likely for the same model."""
    return Predictor(ref, pickle.loads(model))


def row_warnings(notes: list[Note]) -> list[RowWarning]:
    cells: list[RowWarning] = [
        {"row": row, "column": column, "code": code}
        for code, column, rows in notes
        for row in rows.nonzero()[0].tolist()
    ]
    return sorted(cells, key=itemgetter("row"))
