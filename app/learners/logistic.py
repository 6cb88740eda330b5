"""Logistic and softmax regression."""

from dataclasses import replace
from functools import partial
from typing import Literal, get_args

import numpy as np
from pydantic import Field

from app.learners.base import ClassWeight, Fit, Problem
from app.learners.descent import GradientSolver
from app.learners.generalised import Generalised, Penalty
from app.model.network import Layer, Network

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

    def _outputs(self, problem: Problem) -> int:
        return problem.outputs

    def fit(self, problem: Problem) -> Fit:
        strength = 1 / self.C if self.penalised else 0.0
        if self.descends:
            return self.descend(problem, self._outputs(problem), strength / 2)
        return self._fit(problem, strength * self.l1_share, strength * (1 - self.l1_share))

    def _fit(self, problem: Problem, l1: float, l2: float) -> Fit:
        from app.learners.solvers import covariance, likelihood, scikit
        from app.learners.solvers.design import Design
        from app.learners.solvers.rank import fit_independent_columns

        def solve(design: Design) -> Fit:
            if self.solver == "auto":
                return likelihood.fit(design, problem, l1, l2, self.max_iter, self.tol)
            return scikit.logistic(design.matrix, problem, l1, l2, self.solver, self)

        design = Design(problem.matrix, self.fit_intercept)
        if self.penalised:
            return solve(design)
        return fit_independent_columns(design, solve, partial(covariance.of_likelihood, problem))


class Softmax(Logistic):
    """Softmax regression, with one output for each class, even when there are two."""

    solver: Literal["auto", _Smooth, GradientSolver] = "auto"
    """`auto` reaches the optimum however the columns are scaled. The last three use batches."""

    def _outputs(self, problem: Problem) -> int:
        return problem.class_count

    def _fit(self, problem: Problem, l1: float, l2: float) -> Fit:
        if problem.class_count > 2:
            return super()._fit(problem, l1, l2)
        # At the optimum the two outputs are -w/2 and w/2, whose squares sum to half of w's.
        fit = super()._fit(problem, l1, l2 / 2)
        (layer,), halves = fit.network.layers, np.array([-0.5, 0.5])
        both = Layer(layer.weights * halves, layer.bias * halves)
        return replace(fit, network=Network([both], "softmax"))
