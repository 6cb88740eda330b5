"""The shapes of the replies about jobs, datasets and models."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field

from app.errors import Finding
from app.learners.base import Task
from app.model.arrays import Label
from app.storage.schema import Status
from app.tables.options import ColumnType

T = TypeVar("T")
Limit = Annotated[int, Query(ge=1, le=1000, description="How many items a page holds.")]
Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]


class Reply(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Problem(Reply):
    """An error, as RFC 9457 shapes it."""

    status: int
    title: str
    code: str = Field(examples=["unknown_column"])
    detail: str = Field(examples=["target names 'chrun', but the table has no such column."])


class Listing(Reply, Generic[T]):
    items: list[T]
    """Newest first."""
    next: str | None
    """Send it as `cursor` for the next page. `null` on the last."""


class Summary(Reply):
    accuracy: float | None = None
    auc: float | None = None
    average_precision: float | None = None
    log_loss: float | None = None
    positive_class: Label | None = None
    r2: float | None = None
    mse: float | None = None
    rmse: float | None = None
    mae: float | None = None


class Job(Reply):
    id: str
    status: Status
    progress: float
    """From 0 to 1."""
    stage: str | None
    name: str
    """The name that the model gets."""
    model: str | None = Field(examples=["churn:1"])
    dataset_id: str
    summary: Summary | None
    findings: list[Finding]
    error: Problem | None
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class DatasetEntry(Reply):
    id: str
    filename: str
    bytes: int
    rows: int | None
    """`null` until the file has been read."""
    created_at: datetime


class DatasetColumn(Reply):
    name: str
    type: ColumnType
    missing: int
    decimal: str | None
    date_order: str | None


class Dataset(DatasetEntry):
    detected: dict[str, Any]
    """The format, and whichever of encoding, delimiter, sheet and header apply to it."""
    columns: list[DatasetColumn]
    preview: list[dict[str, int | float | str | None]]
    """The first 20 rows, as they were understood."""
    findings: list[Finding]


class RowCounts(Reply):
    train: int
    test: int
    dropped: int


class Evaluated(Reply):
    task: Task
    evaluated_on: Literal["test", "train", "file"]
    split: Literal["random", "stratified", "grouped", "latest", "none"]
    rows: RowCounts


class ModelFeature(Reply):
    name: str
    type: Literal["number", "category", "date"]
    levels: list[str] | None = None
    """A category's levels, but for pooled ones."""


class ModelLayer(Reply):
    units: int
    activation: str
    parameters: int


class FoldScores(Reply):
    mean: float | None
    std: float | None
    folds: list[float | None]


class Trial(Reply):
    number: int
    hyperparameters: dict[str, Any]
    scores: dict[str, FoldScores]
    converged: bool
    error: str | None


class Search(Reply):
    scoring: str
    best: int
    """The winning trial's number."""
    trials: list[Trial]


class ModelCard(Evaluated):
    ref: str = Field(examples=["churn:1"])
    name: str
    version: int
    aliases: list[str]
    model_type: str
    target: str
    features: list[ModelFeature]
    """In the order that a row given as an array has."""
    classes: list[Label] | None
    positive_class: Label | None
    threshold: float | None
    hyperparameters: dict[str, Any]
    """With the defaults filled in."""
    options: dict[str, Any]
    """The other fields that it was trained with."""
    group_by: str | None
    search: Search | None = None
    converged: bool
    iterations: int | None
    """The solver's; under a gradient solver, the epoch whose weights were kept."""
    layers: list[ModelLayer]
    parameters: int
    summary: Summary
    findings: list[Finding]
    example: dict[str, Any]
    """A body for /predict, made of medians and modes."""
    plots: list[str]
    """The kinds that /plots has for it."""
    job_id: str | None
    dataset_id: str | None
    created_at: datetime


class Health(Reply):
    status: Literal["ok"]
