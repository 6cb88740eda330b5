"""The short description of a model that listings show."""

from datetime import datetime
from typing import Any, NotRequired

from app.errors import Finding
from app.model.arrays import Label
from app.model.fields import FieldKind
from app.results.base import ModelRef, Result
from app.results.metrics import Evaluated, FoldScores, Summary


class ModelFeature(Result):
    name: str
    type: FieldKind
    levels: NotRequired[list[str] | None]
    """A category's levels, but for pooled ones."""


class ModelLayer(Result):
    units: int
    activation: str
    parameters: int


class Trial(Result):
    number: int
    hyperparameters: dict[str, Any]
    scores: dict[str, FoldScores]
    converged: bool
    error: str | None


class Search(Result):
    scoring: str
    best: int
    """The winning trial's number."""
    trials: list[Trial]


class Candidate(Result):
    model_type: str
    loss: float
    """Out of fold, on training rows: log loss, RMSE, or with an exposure the mean deviance."""
    seconds: float
    chosen: bool


class ShownCard(Evaluated):
    """What a stored card and its reply share."""

    model_type: str
    """For `auto`, the one that it chose. `blend` is a mean of `additive` and `trees`."""
    candidates: NotRequired[list[Candidate] | None]
    """What `auto` compared."""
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
    partitions: NotRequired[int]
    """1 for a fit in memory."""
    dataset_ids: NotRequired[list[str] | None]
    """The parts of its table, in order."""
    search: NotRequired[Search | None]
    converged: bool
    iterations: int | None
    """The solver's, or the trees' rounds; under a gradient solver, the epoch that was kept."""
    layers: list[ModelLayer]
    parameters: int
    summary: Summary
    findings: list[Finding]


class Card(ShownCard):
    """As training builds it and the database keeps it."""

    example_row: dict[str, float | str]
    has_reference: NotRequired[bool]
    """Whether the model can measure drift."""


class _Version(Result):
    ref: ModelRef
    name: str
    version: int
    aliases: list[str]


class ModelCard(_Version, ShownCard):
    example: dict[str, Any]
    """A body for /predict, made of medians, modes and the commonest words."""
    plots: list[str]
    """The kinds that /plots has for it."""
    job_id: str | None
    dataset_id: str | None
    created_at: datetime
