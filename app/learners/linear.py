"""Least squares, ridge, lasso and elastic net."""

from functools import partial
from typing import Literal

from pydantic import Field

from app.learners.base import Solution, TrainingSet
from app.learners.descent import GradientSolver
from app.learners.generalised import Generalised, Penalty


class Linear(Generalised):
    """Linear regression: least squares, ridge (`l2`), lasso (`l1`) or elastic net."""

    tasks = ("regression",)
    strength_name = "alpha"

    penalty: Penalty = "none"
    """`alpha` alone means `l2`."""
    alpha: float = Field(1.0, ge=0, le=1e100)
    """The penalty's strength, as in scikit-learn's `Ridge`, `Lasso` or `ElasticNet`."""
    solver: Literal["auto", "lbfgs", "newton-cholesky", "sag", "saga", GradientSolver] = "auto"
    """`auto` is exact. The others take no `l1` part; the last three are gradient solvers."""

    def exact_solvers(self) -> list[str]:
        return [] if self.l1_share else ["lbfgs", "newton-cholesky", "sag", "saga"]

    def ignored(self) -> dict[str, str]:
        ignored = super().ignored()
        if self.solver == "auto" and not (self.penalised and self.l1_share):
            ignored |= dict.fromkeys(("max_iter", "tol"), "on a fit that is solved directly")
        return ignored

    def fit(self, data: TrainingSet) -> Solution:
        from app.learners.solvers import covariance, least_squares, scikit
        from app.learners.solvers.design import Design
        from app.learners.solvers.rank import fit_independent_columns

        alpha = self.alpha if self.penalised else 0.0
        if self.penalty == "elasticnet" and not self.l1_share:
            alpha *= len(data.matrix)  # ElasticNet weighs the mean error, and Ridge the sum
        if self.descends:
            return self.descend(data, 1, alpha)

        def solve(design: Design) -> Solution:
            if self.solver != "auto":
                return scikit.ridge(design.matrix, data, alpha, self.solver, self)
            if alpha and self.l1_share:
                return scikit.elastic_net(data, alpha, self.l1_share, self)
            return least_squares.fit(design, data.target, alpha)

        design = Design(data.matrix, self.fit_intercept)
        if alpha:
            return solve(design)
        return fit_independent_columns(design, solve, partial(covariance.of_least_squares, data))
