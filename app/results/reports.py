"""A model's stored report, and the replies that show its parts."""

from typing import Annotated, Any, Literal, NotRequired

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from typing_extensions import TypedDict

from app.model.arrays import Floats, Ints, Label, Mask, Truth
from app.results.base import Result
from app.results.metrics import Context

_OfClass = TypedDict("_OfClass", {"class": NotRequired[Label | None]})  # `class` is a keyword


class _OfModel(Result):
    model: str


class Coefficient(Result, _OfClass):
    term: Annotated[str, Field(examples=["rank=2"])]
    column: str | None
    estimate: float
    """In the column's own units; per day for a date, and per second for a time or a duration. For
    two classes, towards the positive one."""
    std_error: float | None
    p_value: float | None
    ci_low: float | None
    ci_high: float | None
    odds_ratio: NotRequired[float | None]
    odds_ratio_low: NotRequired[float | None]
    odds_ratio_high: NotRequired[float | None]
    rate_ratio: NotRequired[float | None]
    """Under a log link, what one more unit multiplies the prediction by."""
    rate_ratio_low: NotRequired[float | None]
    rate_ratio_high: NotRequired[float | None]


class CoefficientTable(Result):
    reason: str | None
    """Why standard errors, p-values and intervals are `null`."""
    reference_class: NotRequired[Label | None]
    """In an unpenalised softmax, the class that the others are compared with."""
    terms: list[Coefficient]


class Coefficients(_OfModel, CoefficientTable):
    pass


class Epoch(Result):
    """One step of `History`. A loss that overflowed is null once it has been through JSON."""

    epoch: int
    loss: float
    accuracy: NotRequired[float]
    val_loss: NotRequired[float | None]
    val_accuracy: NotRequired[float]
    stopping_loss: NotRequired[float | None]


class History(_OfModel):
    """Lists by epoch. The losses include the penalty."""

    epoch: list[int]
    loss: list[float]
    accuracy: NotRequired[list[float] | None]
    val_loss: NotRequired[list[float | None] | None]
    """On the held-out rows, which never steer the fit."""
    val_accuracy: NotRequired[list[float] | None]
    stopping_loss: NotRequired[list[float | None] | None]
    """On the training rows that early stopping set aside."""


class SingleFeature(Result):
    column: str
    r2: NotRequired[float | None]
    auc: NotRequired[float | None]


def score_alone(feature: SingleFeature) -> float:
    return feature.get("auc") or feature.get("r2") or 0.0


class Importance(Result):
    column: str
    mean: float
    """How far the score falls when the column is shuffled."""
    std: float


class PermutationImportance(Result):
    score: str
    repeats: int
    columns: list[Importance]


class Assumption(Result):
    test: str
    statistic: float | None
    p_value: float | None
    message: str


class Inflation(Result):
    column: str
    vif: float | None
    """`null` where the column follows exactly from others."""


class Diagnosis(Result):
    single_feature: list[SingleFeature]
    """On training rows, best first."""
    permutation_importance: PermutationImportance
    """On held-out rows, largest first."""
    assumptions: NotRequired[dict[str, Assumption] | None]
    """`linearity`, `homoscedasticity`, `independence` and `normality`. Under a log link,
    `dispersion` and `independence`."""
    variance_inflation: NotRequired[list[Inflation] | None]
    rows_used: dict[str, int]
    """By each figure. Fewer than there are means a sample, drawn with `seed`."""
    seed: int


class Diagnostics(_OfModel, Diagnosis):
    pass


class PlotSample(Result):
    """Some training rows of the columns that score best alone."""

    columns: dict[str, Floats | list[str]]
    truth: Truth


class Tuning(Result):
    """The rows that thresholds are chosen on."""

    chosen_on: Literal["train", "out_of_fold"]
    positive: Mask
    scores: Floats
    weights: NotRequired[Floats | None]


class HeldOut(Result):
    """The rows that a later version is not to learn from."""

    rows: int
    """In the whole table."""
    bits: NDArray[np.uint8]
    """One for each of them, packed."""
    prints: NDArray[np.uint64]
    """Their hashes, in order."""
    groups: NDArray[np.uint64]
    """Those of their groups."""


class KnownRows(Result, total=False):
    """A report of format 1 has none of these."""

    seen: NDArray[np.uint64]
    """The hashes of the rows that the served model learned from, in order."""
    seen_below: int
    """Of a large table, only the hashes below this are kept."""
    is_coarse: bool
    """Whether new rows often equal those by chance."""
    held_out: HeldOut


class Report(KnownRows):
    """The held-out rows' truth and outputs, and the long tables."""

    format: int
    truth: Truth
    outputs: Floats
    prior: Floats
    groups: Ints | None
    weights: NotRequired[Floats | None]
    exposures: NotRequired[Floats | None]
    context: Context
    history: list[Epoch]
    diagnostics: Diagnosis
    sample: PlotSample
    totals: NotRequired[dict[str, Any]]
    """Of all the held-out rows, where those above are only a sample."""
    out_of_fold: NotRequired[tuple[Truth, Floats]]
    """In place of held-out rows, where there are none."""
    tuning: NotRequired[Tuning]
    coefficients: NotRequired[CoefficientTable]
    term_spreads: NotRequired[Floats]
