"""The reply of /predict."""

from typing import Literal, NotRequired

from app.model.arrays import Label
from app.results.base import ModelRef, Result


class RowWarning(Result):
    row: int
    """Counted from 0."""
    column: str
    code: Literal["unseen_category", "imputed", "out_of_range"]


class Predictions(Result):
    model: ModelRef
    classes: NotRequired[list[Label] | None]
    positive_class: NotRequired[Label | None]
    threshold: NotRequired[float | None]
    predictions: list[Label | None]
    """`null` where the likeliest of three or more classes is below the threshold."""
    probabilities: NotRequired[list[list[float]] | None]
    """For each row, in the order of `classes`."""
    warnings: list[RowWarning]
    contributions: NotRequired[list[dict[str, float]] | None]
    """With `baseline`, they add up to the row's score: the prediction (its log, under a log
    link), the positive class's log-odds, or the likeliest class's logit."""
    baseline: NotRequired[list[float] | None]
    """The score of an average training row."""
    intervals: NotRequired[list[tuple[float, float]] | None]
