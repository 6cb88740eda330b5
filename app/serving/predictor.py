"""A loaded model version: the one prediction core behind every route."""

from typing import Any

import numpy as np

from app.errors import Invalid
from app.model.arrays import Inputs
from app.model.encoder import Notes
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

    def answer(self, inputs: Inputs, threshold: float | None = None) -> dict[str, Any]:
        model, threshold = self.model, self.threshold(threshold)
        matrix, notes = model.encoder.transform(inputs)
        outputs = model.network.outputs(matrix)
        if model.classes is None:
            predictions = outputs[:, 0].tolist()
            return {"model": self.ref, "predictions": predictions, "warnings": warnings(notes)}
        return {
            "model": self.ref,
            "classes": model.classes,
            "positive_class": None if model.positive is None else model.classes[model.positive],
            "threshold": threshold,
            "predictions": self._labels[decide(outputs, model.positive, threshold)].tolist(),
            "probabilities": outputs.tolist(),
            "warnings": warnings(notes),
        }


def warnings(notes: Notes) -> list[dict[str, Any]]:
    if not (noted := notes.imputed | notes.unseen).any():
        return []
    rows, columns = np.nonzero(noted)
    cells = zip(rows.tolist(), columns.tolist(), notes.unseen[rows, columns].tolist(), strict=True)
    return [
        {"row": row, "column": notes.names[i], "code": "unseen_category" if unseen else "imputed"}
        for row, i, unseen in cells
    ]
