"""What every model type takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import add
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from pydantic import PositiveFloat, PositiveInt, model_validator

from app.errors import Invalid, quoted
from app.inputs import Options
from app.model.arrays import Floats, Ints, Matrix, Part, Truth
from app.model.families import ONE_VERSUS_REST, SIGMOID, SOFTMAX, SQUARED_ERROR, Family
from app.model.scorers.base import Scorer
from app.model.scorers.layers import Layer, Layers, coefficients
from app.model.weights import are_repeats, of_rows
from app.results.cards import Candidate
from app.results.metrics import Task
from app.results.reports import Epoch

T = TypeVar("T")
ClassWeight = Literal["balanced"] | dict[str, PositiveFloat] | None


class Shape(NamedTuple):
    """The size of a training set."""

    rows: int
    total_weight: float
    """How many rows they stand for."""
    dense: int
    blocks: int
    words: int
    width: int
    outputs: int
    """The classes, or 1."""

    @property
    def matrix_bytes(self) -> int:
        """With its scores, but without its words."""
        return 8 * self.rows * (self.dense + 2 * self.blocks + 3 * self.outputs)


class OutOfFold(NamedTuple):
    """Training rows, each scored by a model that didn't learn from it."""

    rows: Ints
    scores: Floats
    """[row, output], without the matrix's offset."""


class Rows(Protocol):
    """Training rows in partitions, which may be on other machines."""

    def reduce(self, term: Callable[["TrainingSet"], T], merge: Callable[[T, T], T] = add) -> T:
        """One pass, merged in the partitions' order. `term` must be picklable."""


class Whole(NamedTuple):
    """All the rows of a training set that is only a sample."""

    rows: Rows
    size: int
    total_weight: float
    are_repeats: bool


@dataclass(frozen=True)
class TrainingSet:
    """What a learner is given."""

    matrix: Matrix
    target: Truth
    """Numbers, or class indexes with every class present."""
    class_count: int = 0
    row_weights: Floats | None = None
    """What each row's loss is multiplied by: its `weight` times its class's. All are above 0."""
    given_weights: Floats | None = None
    """The `weight` column alone, which says how many rows each stands for."""
    groups: Ints | None = None
    times: Floats | None = None
    """Set if the model is to be judged on later rows."""
    parts: dict[str, Part] = field(default_factory=dict)
    bounds: tuple[float, float] | None = None
    """That predictions will be held to."""
    random_state: int = 0
    on_progress: Callable[[float], None] = lambda share: None
    on_epoch: Callable[[Epoch], None] = lambda epoch: None
    held_out: Callable[[], tuple[Matrix, Truth, Floats | None] | None] = lambda: None
    """With their weights, for the learning curve only. Nothing may be learned from it."""
    positive: int | None = None
    may_scale_target: bool = False
    most_folds: int = 5
    """Of a learner's own five. Fewer give a rougher model sooner."""
    near: Scorer | None = None
    """Of much the same rows. A solver that ends at the one optimum may start from it."""
    whole: Whole | None = None
    """An exact solver starts from the rows at hand, and ends on these."""

    def __len__(self) -> int:
        return len(self.matrix)

    def __sizeof__(self) -> int:
        """By which Dask knows when to spill partitions to disk."""
        words = self.matrix.words
        return self.shape.matrix_bytes + (0 if words is None else 12 * len(words.values))

    def take(self, rows: Ints) -> "TrainingSet":
        """These rows, for a fit that reports nothing."""
        weights = of_rows(self.given_weights, rows)
        return TrainingSet(
            matrix=self.matrix[rows],
            target=self.target[rows],
            class_count=self.class_count,
            row_weights=of_rows(self.row_weights, rows) if self.has_class_weights else weights,
            given_weights=weights,
            groups=None if self.groups is None else self.groups[rows],
            times=of_rows(self.times, rows),
            parts=self.parts,
            bounds=self.bounds,
            random_state=self.random_state,
            positive=self.positive,
            may_scale_target=self.may_scale_target,
        )

    @property
    def shape(self) -> Shape:
        matrix = self.matrix
        words = 0 if matrix.words is None else matrix.width - matrix.words.first
        columns = matrix.dense.shape[1], matrix.codes.shape[1], words, matrix.width
        return Shape(len(matrix), self.total_weight, *columns, outputs=self.class_count or 1)

    @property
    def is_rough(self) -> bool:
        """Whether the model is only to be scored once, as a check on another."""
        return self.most_folds == 1

    @property
    def outputs(self) -> int:
        return self.class_count if self.class_count > 2 else 1

    @property
    def total_weight(self) -> float:
        """How many rows these stand for."""
        if self.whole:
            return self.whole.total_weight
        return len(self.matrix) if self.given_weights is None else float(self.given_weights.sum())

    @property
    def has_class_weights(self) -> bool:
        return self.class_count > 0 and self.row_weights is not self.given_weights

    def freedom(self, parameters: int) -> float:
        """What is left to estimate the errors' size from."""
        rows = self.whole.size if self.whole else len(self.matrix)
        return (self.total_weight if self.are_repeats else rows) - parameters

    @property
    def are_repeats(self) -> bool:
        return self.whole.are_repeats if self.whole else are_repeats(self.given_weights)

    def usual_family(self, outputs: int) -> Family:
        if not self.class_count:
            return SQUARED_ERROR
        return SIGMOID if outputs == 1 else SOFTMAX


@dataclass
class Covariance:
    root: Floats | None
    """[intercept and matrix columns, output, m]; times its transpose, the covariance."""
    freedom: float | None = None
    sigma: float = 0.0
    separating: list[int] = field(default_factory=list)
    """Matrix columns along which the likelihood rises for ever."""


@dataclass
class Solution:
    """What a learner found, and how its solver fared."""

    scorer: Scorer
    family: Family
    converged: bool = True
    iterations: int | None = None
    collinear: list[int] = field(default_factory=list)
    """Matrix columns that depend on one another exactly."""
    aliased: list[int] = field(default_factory=list)
    """Those of them that were given no weight."""
    history: list[Epoch] = field(default_factory=list)
    covariance: Callable[[], Covariance] | None = None
    """Of an exact, unpenalised fit. It costs a pass over the rows, so it waits to be asked."""
    out_of_fold: Callable[[], OutOfFold | None] | None = None
    """Set by a learner that has a quicker way to them than fitting again."""
    chosen: "tuple[str, Learner] | None" = None
    """The model type and the learner that `auto` settled on."""
    candidates: list[Candidate] = field(default_factory=list)


def side_by_side(solutions: list[Solution], *later: Layer) -> Solution:
    """Linear solutions of one class against the rest, as one, with any `later` layers."""
    layers = [coefficients(solution.scorer) for solution in solutions]
    weights = np.hstack([layer.weights for layer in layers])
    bias = np.hstack([layer.bias for layer in layers])
    return Solution(
        Layers([Layer(weights, bias), *later]),
        ONE_VERSUS_REST if len(solutions) > 1 else SIGMOID,
        converged=all(solution.converged for solution in solutions),
        iterations=max(solution.iterations or 0 for solution in solutions),
    )


class Learner(Options):
    """A model type's hyperparameters, and its way to fit."""

    tasks: ClassVar[tuple[Task, ...]]
    memory_options: ClassVar[str] = "max_levels"
    """What to lower when a fit is too large."""
    is_logit: ClassVar[bool] = False
    is_flexible: ClassVar[bool] = False
    """It sets its own penalties, so it gets more levels, and its predictions get bounds."""

    @property
    def penalised(self) -> bool:
        return True

    @property
    def has_intercept(self) -> bool:
        return True

    @property
    def draws_rows(self) -> bool:
        """Whether its model depends on which rows fall into a fold or a batch."""
        return self.is_flexible

    @classmethod
    def takes_partitions(cls, given: dict[str, Any]) -> bool:
        """Whether, with these hyperparameters, it can fit a table that isn't in memory."""
        return False

    def fit(self, data: TrainingSet) -> Solution:
        raise NotImplementedError

    def settled(self, rows: int, random_state: int) -> Self:
        """With the defaults that depend on the data filled in."""
        return self

    def for_shape(self, shape: Shape) -> Self:
        """With the defaults that depend on the encoded table."""
        return self

    def memory(self, shape: Shape) -> int:
        """About how many bytes a fit needs beside its matrix."""
        return 24 * shape.width**2

    def ignored(self) -> dict[str, str]:
        """The hyperparameters that have no effect beside the others, each with the reason."""
        return {}

    def resolved(self) -> dict[str, Any]:
        return self.model_dump(exclude=set(self.ignored()))

    @model_validator(mode="after")
    def _refuse_ignored(self) -> Self:
        for name, reason in self.ignored().items():
            if name in self.model_fields_set:
                detail = f"The hyperparameter {quoted(name)} has no effect {reason}. Remove it."
                raise Invalid("ignored_hyperparameter", detail)
        return self


class LinearLearner(Learner):
    fit_intercept: bool = True
    """Whether the model has a constant term."""
    max_iter: PositiveInt | None = None
    """The most iterations that the solver may take. By default, enough to converge."""
    tol: PositiveFloat | None = None
    """The solver's stopping tolerance. By default, tight enough to reach the optimum."""

    @property
    def has_intercept(self) -> bool:
        return self.fit_intercept
