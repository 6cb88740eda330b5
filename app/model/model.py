"""A model, and its saved form: a dict of numpy arrays and plain values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from app.model.arrays import Floats, Inputs, Ints, Label, Matrix
from app.model.encoder import Encoder
from app.model.explain import Explanation, Spread, explanation, intervals
from app.model.families import Family, family_of
from app.model.scorers import Scorer, scorer_from_data
from app.model.signature import Signature
from app.model.terms.base import Note
from app.model.upgrades import FORMAT, upgraded

ABSTAIN = -1
_PLAIN_PARTS = ("classes", "positive", "threshold", "means", "spread")


@dataclass(slots=True)
class Prediction:
    outputs: Floats
    """[row, class] probabilities, or [row, 1] predictions."""
    notes: list[Note]
    threshold: float | None
    decisions: Ints | None = None
    """Each row's class as an index, or ABSTAIN."""
    explanation: Explanation | None = None
    intervals: Floats | None = None


@dataclass(frozen=True)
class Model:
    signature: Signature
    encoder: Encoder
    scorer: Scorer
    family: Family
    classes: list[Label] | None = None
    positive: int | None = None
    """The positive class's place in `classes`, where there are two."""
    threshold: float | None = None
    means: Floats | None = None
    """A linear model's average training row, which explanations start from."""
    spread: Spread | None = None
    """What prediction intervals need, where they are valid."""

    def outputs(self, matrix: Matrix) -> Floats:
        return self.family.outputs(matrix.with_offset(self.scorer.scores(matrix)))

    def predict(
        self,
        inputs: Inputs,
        threshold: float | None = None,
        explain: bool = False,
        interval: float | None = None,
    ) -> Prediction:
        """`explain` needs `means`, and `interval` needs `spread`."""
        matrix, notes = self.encoder.transform(inputs)
        outputs = self.outputs(matrix)
        prediction = Prediction(outputs, notes, self.threshold if threshold is None else threshold)
        if self.classes is not None:
            prediction.decisions = decide(outputs, self.positive, prediction.threshold)
        if explain:
            assert self.means is not None
            parts = self.encoder.parts.values()
            prediction.explanation = explanation(
                self.scorer, matrix, parts, self.means, outputs, self.positive
            )
            if self.signature.exposure:
                place = self.signature.names.index(self.signature.exposure)
                prediction.explanation.shares[:, place] = matrix.offset
        if interval is not None:
            assert self.spread is not None
            prediction.intervals = intervals(self.spread, matrix, outputs, interval)
        return prediction

    def to_data(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "signature": self.signature.to_data(),
            "terms": self.encoder.to_data(),
            "scorer": self.scorer.to_data(),
            "link": self.family.link,
            "power": self.family.power,
            **{name: getattr(self, name) for name in _PLAIN_PARTS},
        }

    @classmethod
    def from_data(cls, data: dict[str, Any], card: Mapping[str, Any] | None = None) -> Self:
        """`card` is the model's description in the catalogue, which an upgrade may draw on."""
        data = upgraded(data, card or {})
        signature = Signature.from_data(data["signature"])
        return cls(
            signature=signature,
            encoder=Encoder.from_data(signature, data["terms"]),
            scorer=scorer_from_data(data["scorer"]),
            family=family_of(data["link"], data["power"]),
            **{name: data[name] for name in _PLAIN_PARTS},
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """It travels to a worker in its saved form, since compiled terms can't be pickled."""
        return Model.from_data, (self.to_data(),)


def decide(probabilities: Floats, positive: int | None, threshold: float | None) -> Ints:
    """Each row's class as an index, or ABSTAIN where the likeliest of several falls short."""
    if positive is not None and threshold is not None:
        reached = probabilities[:, positive] >= threshold
        return (reached if positive else ~reached).astype(np.intp)
    chosen: Ints = probabilities.argmax(axis=1)
    if threshold is not None:
        chosen[probabilities.max(axis=1) < threshold] = ABSTAIN
    return chosen
