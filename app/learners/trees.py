"""Boosted trees."""

from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from app.errors import Invalid, quoted
from app.learners.base import ClassWeight, Shape, Solution, TrainingSet
from app.learners.family_choice import FamilyChoice
from app.model.names import match_names
from app.model.scorers.forest import MOST_LEAVES

_MOST_TREES = 3000
"""In one fold, by default. A round has a tree for each of three or more classes."""


class BoostedTrees(FamilyChoice):
    """scikit-learn's histogram gradient boosting, as the mean of five folds' models."""

    tasks = ("classification", "regression")
    memory_options = "max_iter or max_leaf_nodes"
    is_flexible = True

    family: Literal["gaussian", "poisson", "gamma"] = "gaussian"
    """`poisson` for counts and `gamma` for positive amounts, both with a log link."""
    learning_rate: PositiveFloat | None = Field(None, le=10)
    """By default 0.1; more for very many rows or classes."""
    max_iter: PositiveInt | None = Field(None, le=100_000)
    """The most rounds. By default up to 1,000."""
    max_leaf_nodes: int | None = Field(None, ge=2, le=MOST_LEAVES)
    """In a tree. By default 12; 24 from 10,000 rows, and 32 from 100,000."""
    max_depth: PositiveInt | None = None
    """Of a tree. By default, only its leaves limit it."""
    min_samples_leaf: PositiveInt = 5
    """The fewest rows in a leaf."""
    l2_regularization: float = Field(5, ge=0)
    """Shrinks the leaves' values, those of small leaves most."""
    max_features: float = Field(0.35, gt=0, le=1)
    """The share of the columns that each split may choose from."""
    max_bins: int = Field(255, ge=2, le=255)
    """The most steps that a number is cut into."""
    monotonic_cst: dict[str, Literal[-1, 0, 1]] = {}
    """Number columns with which the score may only rise (1) or only fall (-1)."""
    early_stopping: bool = True
    """Each fold's model stops by the rows that it leaves out. `false` fits one model to all."""
    n_iter_no_change: PositiveInt = 20
    """The rounds that early stopping waits for a gain."""
    tol: float = Field(2e-5, ge=0)
    """The least gain in loss that counts. A number's variance is taken as 1."""
    class_weight: ClassWeight = None
    """`balanced`, or label to weight. It shifts the probabilities."""

    @model_validator(mode="before")
    @classmethod
    def _has_no_tweedie(cls, given: dict[str, Any]) -> dict[str, Any]:
        if given.get("family") == "tweedie":
            detail = "Trees have no family 'tweedie'. Use 'poisson', or model_type=additive."
            raise Invalid("invalid_hyperparameter", detail)
        return given

    def ignored(self) -> dict[str, str]:
        stopping = () if self.early_stopping else ("n_iter_no_change", "tol")
        return super().ignored() | dict.fromkeys(stopping, "without early_stopping")

    def for_shape(self, shape: Shape) -> Self:
        rows, is_large = shape.rows, shape.rows > 100_000
        in_a_round = shape.outputs if shape.outputs > 2 else 1
        rounds = min(100 + rows // 2, 300 if is_large else 1000, _MOST_TREES // in_a_round + 20)
        rounds = rounds if self.early_stopping else min(rounds, 100)
        defaults = {
            "max_iter": rounds,
            "learning_rate": 0.15 if is_large else min(max(0.1, 8 / rounds), 0.3),
            "max_leaf_nodes": 12 if rows < 10_000 else 32 if is_large else 24,
        }
        return self.model_copy(update={k: v for k, v in defaults.items() if not getattr(self, k)})

    def memory(self, shape: Shape) -> int:
        assert self.max_iter and self.max_leaf_nodes
        features = shape.dense + shape.blocks * min(shape.outputs, 8)
        nodes = 5 * self.max_iter * shape.outputs * 2 * self.max_leaf_nodes
        return 30 * shape.rows * features + 5000 * features * self.max_leaf_nodes + 60 * nodes

    def fit(self, data: TrainingSet) -> Solution:
        from app.learners.solvers import boosting

        options = self.model_dump(exclude={"family", "power", "class_weight"})
        options["monotonic_cst"] = self._directions(data)
        return boosting.fit(data, self.family_for(data), options)

    def _directions(self, data: TrainingSet) -> dict[int, int]:
        names = match_names(self.monotonic_cst, [x for x, part in data.parts.items() if part.dense])
        for name in self.monotonic_cst:
            if name not in names or data.outputs > 1:
                detail = f"monotonic_cst names {quoted(name)}, but it needs a number column that"
                detail += " is a feature, and a target of a number or two classes."
                raise Invalid("invalid_hyperparameter", detail)
        towards = -1 if data.positive == 0 else 1
        by_name = self.monotonic_cst.items()
        return {data.parts[names[name]].dense[0]: towards * sign for name, sign in by_name}
