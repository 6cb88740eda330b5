"""What a fit must know of its rows before it begins, and how it turns any of them into data."""

from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np

from app.evaluation.totals import Totals
from app.features.fitting import encode
from app.learners.base import Rows, TrainingSet
from app.model.arrays import Floats, Ints, Truth
from app.model.encoder import Encoder
from app.model.model import Model
from app.model.weights import are_repeats
from app.results.metrics import RowCounts
from app.results.reports import KnownRows
from app.tables.columns.column import Column


@dataclass(frozen=True)
class Outline:
    """Those of parts can be added."""

    rows: int
    weight: float
    are_repeats: bool
    tallies: Ints
    """The rows of each class."""
    sums: Truth
    """The weight of each class, or the weighted sum of a number."""
    exposure: float
    """Its weighted sum. Without one, the weight."""
    low: float
    high: float
    profiles: dict[str, Any] = field(default_factory=dict)
    """By feature, where its rows aren't at hand."""

    @classmethod
    def of(
        cls, target: Truth, weights: Floats | None, exposures: Floats | None, classes: int
    ) -> Self:
        def total(values: Truth) -> float:
            return float(values.sum() if weights is None else values @ weights)

        weight = len(target) if weights is None else float(weights.sum())
        return cls(
            rows=len(target),
            weight=weight,
            are_repeats=are_repeats(weights),
            tallies=np.bincount(target if classes else [], minlength=classes),
            sums=np.bincount(target, weights, classes) if classes else np.array([total(target)]),
            exposure=weight if exposures is None else total(exposures),
            low=float(target.min()) if len(target) else np.inf,
            high=float(target.max()) if len(target) else -np.inf,
        )

    def __add__(self, other: Self) -> Self:
        return type(self)(
            rows=self.rows + other.rows,
            weight=self.weight + other.weight,
            are_repeats=self.are_repeats and other.are_repeats,
            tallies=self.tallies + other.tallies,
            sums=self.sums + other.sums,
            exposure=self.exposure + other.exposure,
            low=min(self.low, other.low),
            high=max(self.high, other.high),
            profiles={name: own.merge(other.profiles[name]) for name, own in self.profiles.items()},
        )

    @property
    def prior(self) -> Floats:
        """The classes' shares, or the mean; with an exposure, for one unit of it."""
        return np.asarray(self.sums / self.exposure)


@dataclass(frozen=True)
class Recipe:
    encoder: Encoder
    seen: Ints
    """The classes that have training rows."""
    class_weights: Floats | None

    def training_set(
        self, features: list[Column], target: Truth, rows: Ints, weights: Floats | None
    ) -> TrainingSet:
        """`weights` are those of `rows`."""
        values, row_weights = target[rows], weights
        if self.class_weights is not None:
            row_weights = self.class_weights[values] * (1 if weights is None else weights)
        if len(self.seen) and self.seen[-1] >= len(self.seen):
            values = np.searchsorted(self.seen, values)
        matrix = encode(self.encoder, features, rows)
        return TrainingSet(matrix, values, len(self.seen), row_weights, given_weights=weights)


class AllRows(Protocol):
    """A table in partitions, of which a plan's own rows are a sample."""

    counts: RowCounts
    known: KnownRows

    @property
    def partitions(self) -> int: ...

    @property
    def held_out(self) -> Outline: ...

    def outline(self, with_held_out: bool) -> Outline: ...

    def rows(self, recipe: Recipe, with_held_out: bool) -> Rows: ...

    def totals(self, model: Model, prior: Floats) -> Totals:
        """Of the held-out rows. If there are none, of the training rows."""
