"""The hyperparameters of the gradient solvers, which mean what they mean in Keras."""

import math
from typing import Any, Literal, Self, get_args

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from app.learners.base import Learner

GradientSolver = Literal["sgd", "adam", "rmsprop"]
_DEFAULT_STEPS = 20_000


class Descent(Learner):
    solver: str = "auto"
    epochs: int | None = Field(None, ge=1, le=100_000)
    """Passes over the training rows. By default, enough for 20,000 steps, from 20 to 2,000."""
    batch_size: PositiveInt | None = None
    """Rows in a step: 32 by default, or 256 above 20,000 rows. All rows make it full-batch."""
    learning_rate: PositiveFloat | None = None
    """By default 0.01 for `sgd`, and 0.001 for `adam` and `rmsprop`."""
    momentum: float = Field(0, ge=0, le=1)
    """For `sgd` and `rmsprop`."""
    early_stopping: bool | PositiveInt | None = None
    """Watch a tenth of the training rows, stop when their loss stops falling, and restore the
    best weights. A number is the patience in epochs. On by default for `mlp` without `epochs`."""
    l2: float = Field(0, ge=0)
    """The loss is the mean loss + `l2` × Σw². It replaces `C` or `alpha`."""
    seed: int | None = Field(None, ge=0, lt=2**32)
    """For the initial weights and the shuffling. By default, `random_state`."""

    @property
    def descends(self) -> bool:
        return self.solver in get_args(GradientSolver)

    @property
    def draws_rows(self) -> bool:
        return self.descends

    @classmethod
    def descent_names(cls) -> list[str]:
        return [name for name in Descent.model_fields if name != "solver"]

    @classmethod
    def asks_for_descent(cls, given: dict[str, Any]) -> bool:
        solver = given.get("solver") or "auto"
        named = any(given.get(name) is not None for name in cls.descent_names())
        return solver in get_args(GradientSolver) or (solver == "auto" and named)

    @model_validator(mode="before")
    @classmethod
    def _auto_means_adam(cls, given: dict[str, Any]) -> dict[str, Any]:
        is_auto = given.get("solver", "auto") == "auto"
        return given | {"solver": "adam"} if is_auto and cls.asks_for_descent(given) else given

    def ignored(self) -> dict[str, str]:
        if not self.descends:
            return dict.fromkeys(self.descent_names(), f"with the solver {self.solver!r}")
        return {"momentum": "with 'adam', only 'sgd' or 'rmsprop'"} if self.solver == "adam" else {}

    def settled(self, rows: int, random_state: int) -> Self:
        if not self.descends:
            return self
        batch_size = self.batch_size or (32 if rows <= 20_000 else 256)
        steps = math.ceil(rows / batch_size)
        patience = self.early_stopping
        if patience is True:
            patience = min(max(math.ceil(500 / steps), 5), 100)
        return self.model_copy(
            update={
                "epochs": self.epochs or min(max(math.ceil(_DEFAULT_STEPS / steps), 20), 2000),
                "batch_size": batch_size,
                "learning_rate": self.learning_rate or (0.01 if self.solver == "sgd" else 0.001),
                "early_stopping": patience or False,
                "seed": random_state if self.seed is None else self.seed,
            }
        )
