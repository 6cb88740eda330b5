"""The fields that come with a file to score."""

from typing import Literal

from pydantic import Field

from app.inputs import Threshold
from app.model.intervals import WIDEST_LEVEL
from app.scoring.tasks import Wanted
from app.tables.options import ReadOptions


class FileForm(ReadOptions):
    threshold: Threshold | None = None
    """In place of the model's own."""


class EvaluateForm(FileForm):
    max_points: int = Field(1000, ge=2, le=1_000_000)
    """The most points in a curve."""
    include_seen: bool = False
    """Also score the rows that the model learned from, which flatter it."""


class PredictFileForm(FileForm):
    model: str
    """`churn:3`, `churn` for the newest, or an alias."""
    format: Literal["csv", "parquet"] | None = None
    """Of the reply. CSV by default, unless `Accept` asks for Parquet."""
    on_error: Literal["fail", "skip"] = "fail"
    """With `skip`, a row that can't be read gets no prediction, and its `warnings` say why."""
    explain: bool = False
    """Add `baseline` and each `contribution_<column>`."""
    interval: float | None = Field(None, gt=0, le=WIDEST_LEVEL)
    """Add `interval_low` and `interval_high` at this level, such as 0.9. For a number."""
    id_column: str | None = None
    """The answers are kept by its values, to be matched with outcomes."""

    @property
    def wanted(self) -> Wanted:
        return Wanted(self.on_error == "skip", self.explain, self.interval)
