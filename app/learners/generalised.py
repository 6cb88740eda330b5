"""What linear, logistic and softmax regression share: a penalty, and either kind of solver."""

from collections.abc import Iterable
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from app.errors import Invalid, listed, quoted
from app.inputs import Options
from app.learners.base import LinearLearner, Shape, Solution, TrainingSet
from app.learners.descent import Descent

Penalty = Literal["none", "l2", "l1", "elasticnet"]


class InitialWeights(Options):
    weights: list[float]
    """One for each encoded column, applied after scaling."""
    bias: float = 0


class Generalised(Descent, LinearLearner):
    strength_name: ClassVar[str]

    penalty: Penalty
    l1_ratio: float = Field(0.5, ge=0, le=1)
    """The share of `l1` in the `elasticnet` penalty."""
    initial_weights: InitialWeights | None = None
    """Where a gradient solver starts a model of one output: `{"weights": [4], "bias": 1}`."""

    @classmethod
    def descent_names(cls) -> list[str]:
        return [*super().descent_names(), "initial_weights"]

    @model_validator(mode="before")
    @classmethod
    def _implied_penalty(cls, given: dict[str, Any]) -> dict[str, Any]:
        if cls.strength_name in given or "l2" in given:
            return {"penalty": "l2"} | given
        return {"penalty": "none"} | given if cls.asks_for_descent(given) else given

    @model_validator(mode="after")
    def _solver_fits_penalty(self) -> Self:
        able = ["auto", *self.exact_solvers()]
        if self.solver not in able and (self.l1_share or not self.descends):
            detail = (
                f"The solver {quoted(self.solver)} can't fit the penalty {quoted(self.penalty)}"
            )
            raise Invalid("invalid_hyperparameter", f"{detail}. Choose from {listed(able)}.")
        return self

    @classmethod
    def takes_partitions(cls, given: dict[str, Any]) -> bool:
        return given.get("solver", "auto") == "auto" and not cls.asks_for_descent(given)

    def exact_solvers(self) -> Iterable[str]:
        """scikit-learn's solvers that can fit this penalty."""
        raise NotImplementedError

    @property
    def uses_l2(self) -> bool:
        return "l2" in self.model_fields_set

    @property
    def penalised(self) -> bool:
        return (
            self.penalty != "none"
            and getattr(self, "l2" if self.uses_l2 else self.strength_name) > 0
        )

    @property
    def l1_share(self) -> float:
        return {"l1": 1.0, "elasticnet": self.l1_ratio}.get(self.penalty, 0.0)

    def memory(self, shape: Shape) -> int:
        from app.learners.solvers.objective import LARGEST_FULL_HESSIAN

        width = shape.width
        if self.penalised and self.solver != "newton-cholesky":  # words are never written out
            width = max(width - shape.words, min(width, LARGEST_FULL_HESSIAN))
        return super().memory(shape._replace(width=width))

    def ignored(self) -> dict[str, str]:
        ignored = super().ignored()
        if self.penalty != "elasticnet":
            ignored["l1_ratio"] = "unless penalty is 'elasticnet'"
        if self.penalty == "none":
            ignored |= dict.fromkeys((self.strength_name, "l2"), "when penalty is 'none'")
        elif self.descends:
            ignored[self.strength_name if self.uses_l2 else "l2"] = "beside 'l2', which replaces it"
        if self.descends:
            ignored |= dict.fromkeys(("max_iter", "tol"), "on a gradient solver, which has epochs")
        return ignored

    def descend(self, data: TrainingSet, outputs: int, summed_l2: float) -> Solution:
        """`summed_l2` is the weight of Σw² beside the summed loss, by `C` or `alpha`."""
        from app.learners.solvers import minibatch

        l2 = self.l2 if self.uses_l2 else summed_l2 / data.total_weight
        start = self.initial_weights
        if start and (outputs > 1 or len(start.weights) != data.matrix.width):
            raise Invalid(
                "invalid_hyperparameter",
                f"initial_weights needs a model of one output and one weight for each encoded "
                f"column. This model has {outputs} and {data.matrix.width}.",
            )
        return minibatch.fit(
            data,
            data.usual_family(outputs),
            self,
            sizes=[outputs],
            l2=l2,
            initial=[*start.weights, start.bias] if start else None,
        )
