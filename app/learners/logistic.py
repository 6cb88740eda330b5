"""Logistic and softmax regression."""

from dataclasses import replace
from functools import partial
from typing import Literal, get_args

import numpy as np
from pydantic import Field

from app.learners.base import ClassWeight, Solution, TrainingSet
from app.learners.descent import GradientSolver
from app.learners.generalised import Generalised, Penalty
from app.model.families import SOFTMAX

_Smooth = Literal["lbfgs", "newton-cg", "newton-cholesky", "sag", "saga"]
_SMOOTH = get_args(_Smooth)
_SOLVERS = {
    "none": _SMOOTH,
    "l2": (*_SMOOTH, "liblinear"),
    "l1": ("liblinear", "saga"),
    "elasticnet": ("saga",),
}


class Logistic(Generalised):
    """Logistic regression; multinomial on three or more classes."""

    tasks = ("classification",)
    strength_name = "C"
    is_logit = True

    penalty: Penalty = "l2"
    """`none` by default under a gradient solver. Only `liblinear` penalises the intercept."""
    C: float = Field(1.0, ge=1e-100)
    """The inverse of the penalty's strength, as in scikit-learn."""
    solver: Literal["auto", _Smooth, "liblinear", GradientSolver] = "auto"
    """`auto` reaches the optimum however the columns are scaled. The last three use batches."""
    class_weight: ClassWeight = None
    """`balanced`, or label to weight. It shifts the probabilities."""

    def exact_solvers(self) -> tuple[str, ...]:
        return _SOLVERS[self.penalty]

    def _outputs(self, data: TrainingSet) -> int:
        return data.outputs

    def fit(self, data: TrainingSet) -> Solution:
        strength = 1 / self.C if self.penalised else 0.0
        if self.descends:
            return self.descend(data, self._outputs(data), strength / 2)
        return self._fit(data, strength * self.l1_share, strength * (1 - self.l1_share))

    def _fit(self, data: TrainingSet, l1: float, l2: float) -> Solution:
        from app.learners.solvers import covariance, likelihood, scikit
        from app.learners.solvers.design import Design
        from app.learners.solvers.rank import fit_independent_columns

        family = data.usual_family(data.outputs)

        def solve(design: Design) -> Solution:
            if self.solver == "auto":
                return likelihood.fit(design, data, family, self, l1=l1, l2=l2)
            return scikit.logistic(design.matrix, data, self.solver, self, l1=l1, l2=l2)

        if self.penalised:
            return solve(Design.of(data, self.fit_intercept))
        covariance_of = partial(covariance.of_likelihood, data, family)
        return fit_independent_columns(data, self.fit_intercept, solve, covariance_of)


class Softmax(Logistic):
    """Softmax regression, with one output for each class, even when there are two."""

    solver: Literal["auto", _Smooth, GradientSolver] = "auto"
    """`auto` reaches the optimum however the columns are scaled. The last three use batches."""

    def _outputs(self, data: TrainingSet) -> int:
        return data.class_count

    def _fit(self, data: TrainingSet, l1: float, l2: float) -> Solution:
        if data.class_count > 2:
            return super()._fit(data, l1, l2)
        # At the optimum the two outputs are -w/2 and w/2, whose squares sum to half of w's.
        solution = super()._fit(data, l1, l2 / 2)
        halves = solution.scorer.mapped(np.array([[-0.5, 0.5]]), bias=np.zeros(2))
        return replace(solution, scorer=halves, family=SOFTMAX)
