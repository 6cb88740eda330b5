"""What every model type takes and gives."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from app.errors import Invalid, listed, quoted
from app.inputs import Options
from app.model.arrays import Floats, Ints, Matrix, Truth
from app.model.network import Layer, Network

Task = Literal["classification", "regression"]
Penalty = Literal["none", "l2", "l1", "elasticnet"]
ClassWeight = Literal["balanced"] | dict[str, PositiveFloat] | None


@dataclass(frozen=True)
class Problem:
    matrix: Matrix
    target: Truth
    """Numbers, or class indexes with every class present."""
    class_count: int = 0
    row_weights: Floats | None = None
    groups: Ints | None = None
    random_state: int = 0
    on_progress: Callable[[float], None] = lambda share: None


@dataclass
class Fit:
    network: Network
    converged: bool = True
    iterations: int | None = None
    collinear: list[int] = field(default_factory=list)
    """Matrix columns that depend on one another exactly."""
    aliased: list[int] = field(default_factory=list)
    """Those of them that were given no weight."""

    @staticmethod
    def one_versus_rest(fits: list["Fit"]) -> "Fit":
        """One-layer, one-output fits side by side."""
        layers = [fit.network.layers[0] for fit in fits]
        layer = Layer(np.hstack([x.weights for x in layers]), np.hstack([x.bias for x in layers]))
        network = Network([layer], "one_versus_rest" if len(fits) > 1 else "sigmoid")
        return Fit(network, all(f.converged for f in fits), max(f.iterations or 0 for f in fits))


class Learner(Options):
    """A model type's hyperparameters, and its way to fit."""

    tasks: ClassVar[tuple[Task, ...]]

    @property
    def penalised(self) -> bool:
        return True

    @property
    def has_intercept(self) -> bool:
        return True

    def fit(self, problem: Problem) -> Fit:
        raise NotImplementedError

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


class PenalisedLearner(LinearLearner):
    penalty: Penalty
    l1_ratio: float = Field(0.5, ge=0, le=1)
    """The share of `l1` in the `elasticnet` penalty."""

    @property
    def penalised(self) -> bool:
        return self.penalty != "none"

    @property
    def l1_share(self) -> float:
        return {"l1": 1.0, "elasticnet": self.l1_ratio}.get(self.penalty, 0.0)

    def ignored(self) -> dict[str, str]:
        return (
            {} if self.penalty == "elasticnet" else {"l1_ratio": "unless penalty is 'elasticnet'"}
        )

    def require_solver(self, solver: str, able: Iterable[str]) -> None:
        if solver not in (able := ["auto", *able]):
            detail = f"The solver {quoted(solver)} can't fit the penalty {quoted(self.penalty)}."
            raise Invalid("invalid_hyperparameter", f"{detail} Choose from {listed(able)}.")
