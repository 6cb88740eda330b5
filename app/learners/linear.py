"""Least squares, ridge, lasso and elastic net, and the same for counts and amounts."""

from functools import partial
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.errors import Invalid, quoted
from app.learners.base import Shape, Solution, TrainingSet
from app.learners.descent import GradientSolver
from app.learners.family_choice import FamilyChoice
from app.learners.generalised import Generalised, Penalty
from app.learners.ridge import ridge_bytes
from app.model.families import Tweedie


class Linear(FamilyChoice, Generalised):
    """Linear regression: least squares, ridge (`l2`), lasso (`l1`) or elastic net. With a
    `family`, a generalised linear model."""

    tasks = ("regression",)
    strength_name = "alpha"

    penalty: Penalty = "none"
    """`alpha` alone means `l2`."""
    alpha: float = Field(1.0, ge=0, le=1e100)
    """The penalty's strength, as in scikit-learn's `Ridge`, `Lasso` or `ElasticNet`. With a
    `family` it is as in `TweedieRegressor`, and by default 1 ÷ the rows."""
    solver: Literal["auto", "lbfgs", "newton-cholesky", "sag", "saga", GradientSolver] = "auto"
    """`auto` is exact. The others take no `l1` part; the last three are gradient solvers."""

    @model_validator(mode="after")
    def _solver_fits_family(self) -> Self:
        if self.log_family and self.solver != "auto":
            detail = f"The solver {quoted(self.solver)} can't fit the family {quoted(self.family)}."
            raise Invalid("invalid_hyperparameter", f"{detail} Use 'auto', which has no epochs.")
        return self

    def for_shape(self, shape: Shape) -> Self:
        """Beside a mean loss, an `alpha` of 1 would flatten the fit. This is as mild as ridge's."""
        if self.log_family and self.penalised and "alpha" not in self.model_fields_set:
            return self.model_copy(update={"alpha": 1 / shape.total_weight})
        return self

    def memory(self, shape: Shape) -> int:
        is_ridge = self.penalised and not (self.l1_share or self.log_family)
        if is_ridge and self.solver == "auto":
            return ridge_bytes(self.alpha, shape)
        return super().memory(shape)

    def exact_solvers(self) -> list[str]:
        return [] if self.l1_share else ["lbfgs", "newton-cholesky", "sag", "saga"]

    def ignored(self) -> dict[str, str]:
        ignored = super().ignored()
        iterates = self.solver != "auto" or self.log_family or (self.penalised and self.l1_share)
        if not iterates:
            ignored |= dict.fromkeys(("max_iter", "tol"), "on a fit that is solved directly")
        return ignored

    def fit(self, data: TrainingSet) -> Solution:
        from app.learners.solvers import covariance, least_squares, likelihood, scikit
        from app.learners.solvers.design import Design
        from app.learners.solvers.rank import fit_independent_columns

        alpha = self.alpha if self.penalised else 0.0
        if isinstance(family := self.family_for(data), Tweedie):
            return self._fit_log_link(data, family, alpha * data.total_weight)
        if self.penalty == "elasticnet" and not self.l1_share:
            alpha *= data.total_weight  # ElasticNet weighs the mean error, and Ridge the sum
        if self.descends:
            return self.descend(data, 1, alpha)

        def solve(design: Design) -> Solution:
            if self.solver != "auto":
                return scikit.ridge(design.matrix, data, alpha, self.solver, self)
            if alpha and self.l1_share and data.whole:  # ElasticNet weighs half the mean error
                l1, l2 = (
                    2 * alpha * data.total_weight * np.array([self.l1_share, 1 - self.l1_share])
                )
                return likelihood.fit(design, data, family, self, l1=l1, l2=l2)
            if alpha and self.l1_share:
                return scikit.elastic_net(data, alpha, self.l1_share, self)
            return least_squares.fit(design, alpha)

        if alpha:
            return solve(Design.of(data, self.fit_intercept))
        return fit_independent_columns(
            data, self.fit_intercept, solve, partial(covariance.of_least_squares, data)
        )

    def _fit_log_link(self, data: TrainingSet, family: Tweedie, strength: float) -> Solution:
        from app.learners.solvers import covariance, likelihood
        from app.learners.solvers.design import Design
        from app.learners.solvers.rank import fit_independent_columns

        def solve(design: Design) -> Solution:
            l1, l2 = strength * self.l1_share, strength * (1 - self.l1_share)
            return likelihood.fit(design, data, family, self, l1=l1, l2=l2)

        if strength:
            return solve(Design.of(data, self.fit_intercept))
        return fit_independent_columns(
            data, self.fit_intercept, solve, partial(covariance.of_log_link, data, family)
        )
