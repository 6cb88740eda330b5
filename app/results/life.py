"""What is known of a model after its release."""

from datetime import datetime
from typing import Literal, NotRequired

from app.errors import Finding
from app.results.base import ModelRef, Result


class Shift(Result):
    name: str
    distance: float
    """From 0 to 1: the largest change in a share of the rows."""
    drifted: bool
    """Whether a change is both large and more than chance explains."""
    message: str


class ColumnShift(Shift):
    importance: float
    """How far the model's held-out score falls when this column is shuffled."""


class Drift(Result):
    model: ModelRef
    since: NotRequired[datetime | None]
    until: NotRequired[datetime | None]
    rows: int
    drifted: bool
    """Whether any column has, or the score."""
    score: Shift
    """Of the model's answers."""
    columns: list[ColumnShift]
    """The most important first."""


class Matches(Result):
    matched: int
    """The ids that have a kept answer."""
    unmatched: int
    """The others. Their outcomes are kept too, for an answer that comes later."""
    skipped: int
    """Rows without an outcome."""
    repeated: int
    """Rows whose id comes again further on. The last one counts."""


CompareMetric = Literal["auc", "log_loss", "accuracy", "r2", "rmse", "mae"]


class Comparison(Result):
    models: dict[Literal["a", "b"], str]
    rows: int
    """Those that neither version learned from."""
    groups: int | None
    metric: CompareMetric
    a: float
    b: float
    difference: float
    """b − a."""
    difference_ci: tuple[float, float]
    """95%, from the two versions' results on the same rows."""
    verdict: Literal["a", "b", "tie"]
    """The better one, if the interval leaves out 0."""
    agreement: float | None
    """The share of rows that get the same class. For a number, the predictions' correlation."""
    findings: list[Finding]


class AliasMove(Result):
    version: int | None
    """`null` where the alias was removed."""
    previous: int | None
    forced: bool
    """Whether it was made though it could break callers."""
    created_at: datetime
