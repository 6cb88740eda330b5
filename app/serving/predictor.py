"""A loaded model version: the one prediction core behind every route."""

from operator import itemgetter
from typing import Any

import numpy as np

from app.errors import Invalid
from app.model.arrays import Floats, Inputs, Matrix
from app.model.encoder import Note
from app.model.explain import contributions, intervals
from app.model.model import Model, decide
from app.serving.rows import RowReader


class Predictor:
    def __init__(self, ref: str, model: Model) -> None:
        self.ref, self.model = ref, model
        self.reader = RowReader(model.encoder)
        self._labels = np.array([*(model.classes or ()), None], object)  # ABSTAIN is the last

    def threshold(self, asked: float | None) -> float | None:
        if asked is not None and self.model.classes is None:
            detail = f"{self.ref} predicts a number, so it has no threshold. Remove the field."
            raise Invalid("ignored_field", detail)
        return self.model.threshold if asked is None else asked

    def answer(
        self,
        inputs: Inputs,
        threshold: float | None = None,
        explain: bool = False,
        interval: float | None = None,
    ) -> dict[str, Any]:
        model, threshold = self.model, self.threshold(threshold)
        matrix, notes = model.encoder.transform(inputs)
        outputs = model.outputs(matrix)
        answer: dict[str, Any] = {"model": self.ref}
        if model.classes is not None:
            positive = None if model.positive is None else model.classes[model.positive]
            answer |= {"classes": model.classes, "positive_class": positive, "threshold": threshold}
            answer["predictions"] = self._labels[
                decide(outputs, model.positive, threshold)
            ].tolist()
            answer["probabilities"] = outputs.tolist()
        else:
            answer["predictions"] = outputs[:, 0].tolist()
        answer["warnings"] = warnings(notes) if notes else []
        if explain:
            answer |= self._explanation(matrix, outputs)
        if interval is not None:
            answer["intervals"] = self._intervals(matrix, outputs, interval).tolist()
        return answer

    def _explanation(self, matrix: Matrix, outputs: Floats) -> dict[str, Any]:
        if not self.model.scorer.is_linear:
            detail = f"explain needs a linear model, and {self.ref} is a network."
            raise Invalid("not_applicable", f"{detail} Its diagnostics rank the columns instead.")
        shares, baseline = contributions(self.model, matrix, outputs)
        by_name = [dict(zip(self.reader.names, row, strict=True)) for row in shares.tolist()]
        return {"contributions": by_name, "baseline": baseline.tolist()}

    def _intervals(self, matrix: Matrix, outputs: Floats, level: float) -> Floats:
        if self.model.spread is None:
            raise Invalid(
                "not_applicable",
                f"{self.ref} has no prediction intervals. They need model_type=linear with no "
                "penalty, valid standard errors, and under 1,000 encoded columns.",
            )
        return intervals(self.model, matrix, outputs, level)


def warnings(notes: list[Note]) -> list[dict[str, Any]]:
    cells = [
        {"row": row, "column": column, "code": code}
        for code, column, rows in notes
        for row in np.flatnonzero(rows).tolist()
    ]
    return sorted(cells, key=itemgetter("row"))
