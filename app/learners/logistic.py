"""Logistic and softmax regression."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.learners.base import ClassWeight, Fit, PenalisedLearner, Penalty, Problem
from app.model.network import Layer, Network

_SMOOTH = ("lbfgs", "newton-cg", "newton-cholesky", "sag", "saga")
_SOLVERS = {
    "none": _SMOOTH,
    "l2": (*_SMOOTH, "liblinear"),
    "l1": ("liblinear", "saga"),
    "elasticnet": ("saga",),
}


class Logistic(PenalisedLearner):
    """Logistic regression; multinomial on three or more classes."""

    tasks = ("classification",)

    penalty: Penalty = "l2"
    """The intercept is never penalised, except by `liblinear`."""
    C: float = Field(1.0, ge=1e-100)
    """The inverse of the penalty's strength, as in scikit-learn."""
    solver: Literal["auto", "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"] = (
        "auto"
    )
    """`auto` reaches the optimum however the columns are scaled. The others are scikit-learn's."""
    class_weight: ClassWeight = None
    """`balanced`, or label to weight. It shifts the probabilities."""

    @model_validator(mode="after")
    def _solver_fits_penalty(self) -> Self:
        self.require_solver(self.solver, _SOLVERS[self.penalty])
        return self

    def ignored(self) -> dict[str, str]:
        return super().ignored() | ({} if self.penalised else {"C": "when penalty is 'none'"})

    def fit(self, problem: Problem) -> Fit:
        strength = 1 / self.C if self.penalised else 0.0
        return self._fit(problem, strength * self.l1_share, strength * (1 - self.l1_share))

    def _fit(self, problem: Problem, l1: float, l2: float) -> Fit:
        from app.learners.solvers import likelihood, scikit
        from app.learners.solvers.design import Design
        from app.learners.solvers.rank import fit_independent_columns

        def solve(design: Design) -> Fit:
            if self.solver == "auto":
                return likelihood.fit(design, problem, l1, l2, self.max_iter, self.tol)
            return scikit.logistic(design.matrix, problem, l1, l2, self.solver, self)

        design = Design(problem.matrix, self.fit_intercept)
        return solve(design) if self.penalised else fit_independent_columns(design, solve)


class Softmax(Logistic):
    """Softmax regression, with one output for each class, even when there are two."""

    solver: Literal["auto", "lbfgs", "newton-cg", "newton-cholesky", "sag", "saga"] = "auto"
    """`auto` reaches the optimum however the columns are scaled. The others are scikit-learn's."""

    def _fit(self, problem: Problem, l1: float, l2: float) -> Fit:
        if problem.class_count > 2:
            return super()._fit(problem, l1, l2)
        # At the optimum the two outputs are -w/2 and w/2, whose squares sum to half of w's.
        fit = super()._fit(problem, l1, l2 / 2)
        (layer,), halves = fit.network.layers, np.array([-0.5, 0.5])
        both = Layer(layer.weights * halves, layer.bias * halves)
        return replace(fit, network=Network([both], "softmax"))
