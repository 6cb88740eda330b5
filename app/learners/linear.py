"""Least squares, ridge, lasso and elastic net."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from app.learners.base import Fit, PenalisedLearner, Penalty, Problem


class Linear(PenalisedLearner):
    """Linear regression: least squares, ridge (`l2`), lasso (`l1`) or elastic net."""

    tasks = ("regression",)

    penalty: Penalty = "none"
    """`alpha` alone means `l2`."""
    alpha: float = Field(1.0, ge=0, le=1e100)
    """The penalty's strength, as in scikit-learn's `Ridge`, `Lasso` or `ElasticNet`."""
    solver: Literal["auto", "lbfgs", "newton-cholesky", "sag", "saga"] = "auto"
    """`auto` is exact. The others are scikit-learn's, and take no `l1` part."""

    @model_validator(mode="before")
    @classmethod
    def _alpha_means_ridge(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"penalty": "l2", **given} if "alpha" in given else given

    @model_validator(mode="after")
    def _solver_fits_penalty(self) -> Self:
        if self.l1_share:
            self.require_solver(self.solver, [])
        return self

    @property
    def penalised(self) -> bool:
        return self.penalty != "none" and self.alpha > 0

    def ignored(self) -> dict[str, str]:
        ignored = super().ignored()
        if self.penalty == "none":
            ignored["alpha"] = "when penalty is 'none'"
        if self.solver == "auto" and not (self.penalised and self.l1_share):
            ignored |= dict.fromkeys(("max_iter", "tol"), "on a fit that is solved directly")
        return ignored

    def fit(self, problem: Problem) -> Fit:
        from app.learners.solvers import least_squares, scikit
        from app.learners.solvers.design import Design
        from app.learners.solvers.rank import fit_independent_columns

        alpha = self.alpha if self.penalised else 0.0

        def solve(design: Design) -> Fit:
            if self.solver != "auto":
                return scikit.ridge(design.matrix, problem, alpha, self.solver, self)
            if alpha and self.l1_share:
                return scikit.elastic_net(problem, alpha, self.l1_share, self)
            # ElasticNet's alpha weighs the mean error, and Ridge's the sum.
            rows = len(design) if self.penalty == "elasticnet" else 1
            return least_squares.fit(design, problem.target, alpha * rows)

        design = Design(problem.matrix, self.fit_intercept)
        return solve(design) if alpha else fit_independent_columns(design, solve)
