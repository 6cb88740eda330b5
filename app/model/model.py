"""A model, and its saved form: a dict of numpy arrays and plain values."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from app.model.arrays import Floats, Inputs, Ints, Label, Mask, Matrix
from app.model.encoder import Encoder
from app.model.explain import Explanation, explanation
from app.model.families import Family, family_of
from app.model.intervals import Errors, Spread, surely_within, t_intervals, within
from app.model.reference import Reference
from app.model.scorers.base import Explainer, Scorer
from app.model.scorers.registry import scorer_from_data
from app.model.signature import Signature
from app.model.terms.base import Note
from app.model.upgrades import FORMAT, upgraded

ABSTAIN = -1
_PLAIN_PARTS = ("classes", "positive", "threshold", "means", "spread", "bounds")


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

    def by_row(self) -> list["Prediction"]:
        """Without explanations and intervals."""
        rows = [Prediction(outputs, [], self.threshold) for outputs in self.outputs[:, None]]
        if self.decisions is not None:
            for row, decision in zip(rows, self.decisions[:, None], strict=True):
                row.decisions = decision
        for note in self.notes:
            for i in note.rows.nonzero()[0].tolist():
                rows[i].notes.append(note._replace(rows=note.rows[i : i + 1]))
        return rows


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
    """The average training row, which explanations start from."""
    spread: Spread | None = None
    """For the intervals of least squares, where they are valid."""
    errors: Errors | None = None
    """For those of any other regression."""
    bounds: tuple[float, float] | None = None
    """No prediction lies beyond them."""
    reference: Reference | None = None
    """What drift is measured against."""

    def outputs(self, matrix: Matrix) -> Floats:
        return self.linked(self.scorer.scores(matrix), matrix)

    def linked(self, scores: Floats, matrix: Matrix) -> Floats:
        outputs = self.family.outputs(matrix.with_offset(scores))
        if self.bounds:
            return np.minimum(np.maximum(outputs, self.bounds[0]), self.bounds[1])
        return outputs

    @cached_property
    def explained_scorer(self) -> Scorer:
        """Of two classes, it gives the positive one's log-odds."""
        if self.positive is None:
            return self.scorer
        log_odds = np.array([[1.0]] if self.scorer.output_count == 1 else [[-1.0], [1.0]])
        return self.scorer.mapped(log_odds if self.positive == 1 else -log_odds, np.zeros(1))

    @cached_property
    def _explainer(self) -> Explainer:
        assert self.means is not None
        return self.explained_scorer.explainer(list(self.encoder.parts.values()), self.means)

    def explanation(self, matrix: Matrix, outputs: Floats) -> Explanation:
        found = explanation(self._explainer, matrix, outputs)
        if self.signature.exposure:
            found.shares[:, self.signature.names.index(self.signature.exposure)] = matrix.offset
        return found.scaled_to(outputs[:, 0]) if self.bounds else found

    @property
    def has_intervals(self) -> bool:
        return bool(self.spread or self.errors)

    def intervals(self, matrix: Matrix, outputs: Floats, level: float) -> Floats:
        if self.spread:
            return t_intervals(self.spread, matrix, outputs, level)
        assert self.errors
        intervals = self.errors.intervals(matrix, outputs, level)
        if self.bounds:  # the errors that were seen say nothing of such a row
            intervals[self._are_cut(outputs)] = self.bounds
        return intervals

    def covers(self, matrix: Matrix, outputs: Floats, truth: Floats, level: float) -> Mask:
        """The rows whose true value lies in their interval."""
        if not self.spread:
            return within(self.intervals(matrix, outputs, level), truth)
        covered = surely_within(self.spread, truth - outputs[:, 0], level)
        rest = np.flatnonzero(~covered)
        covered[rest] = within(self.intervals(matrix[rest], outputs[rest], level), truth[rest])
        return covered

    def _are_cut(self, outputs: Floats) -> Mask:
        """The rows whose score went far beyond the training targets. Reaching 0 is ordinary."""
        assert self.bounds
        low, high = self.bounds[0] or -np.inf, self.bounds[1] or np.inf
        return (outputs[:, 0] <= low) | (outputs[:, 0] >= high)

    def predict(
        self,
        inputs: Inputs,
        threshold: float | None = None,
        explain: bool = False,
        interval: float | None = None,
    ) -> Prediction:
        notes: list[Note] = []
        matrix = self.encoder.transform(inputs, notes)
        prediction = self._prediction(self.outputs(matrix), notes, threshold)
        if explain:
            prediction.explanation = self.explanation(matrix, prediction.outputs)
        if interval is not None:
            prediction.intervals = self.intervals(matrix, prediction.outputs, interval)
        return prediction

    def predict_each(self, inputs: Inputs, threshold: float | None) -> list[Prediction]:
        """For each row, to the last bit, what `predict` gives for it alone.

        Only the scorer's sums round by the rows beside them, so it alone takes one at a time.
        """
        notes: list[Note] = []
        matrix = self.encoder.transform(inputs, notes)
        matrix.dense = np.ascontiguousarray(matrix.dense)
        scores = np.concatenate([self.scorer.scores(row) for row in matrix.blocks(1)])
        return self._prediction(self.linked(scores, matrix), notes, threshold).by_row()

    def _prediction(
        self, outputs: Floats, notes: list[Note], threshold: float | None
    ) -> Prediction:
        if self.bounds and np.count_nonzero(are_cut := self._are_cut(outputs)):
            notes.append(Note("out_of_range", self.signature.target.name, are_cut))
        prediction = Prediction(outputs, notes, self.threshold if threshold is None else threshold)
        if self.classes is not None:
            prediction.decisions = decide(outputs, self.positive, prediction.threshold)
        return prediction

    def to_data(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "signature": self.signature.to_data(),
            "terms": self.encoder.to_data(),
            "scorer": self.scorer.to_data(),
            "link": self.family.link,
            "power": self.family.power,
            "errors": self.errors and self.errors.to_data(),
            "reference": self.reference and self.reference.to_data(),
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
            errors=data["errors"] and Errors.from_data(data["errors"]),
            reference=data["reference"] and Reference.from_data(data["reference"]),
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
