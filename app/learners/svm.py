"""The linear support vector machine."""

from typing import Literal

from pydantic import Field

from app.learners.base import ClassWeight, LinearLearner, Solution, TrainingSet


class Svm(LinearLearner):
    """Hinge loss with a free intercept, one-versus-rest, with probabilities by Platt scaling."""

    tasks = ("classification",)

    C: float = Field(1.0, ge=1e-12, le=1e12)
    """The weight of the margin's violations, as in scikit-learn's `SVC`."""
    solver: Literal["auto", "liblinear"] = "auto"
    """`auto` is exact. `liblinear` penalises the intercept slightly."""
    class_weight: ClassWeight = None
    """`balanced`, or label to weight. It shifts the probabilities."""

    def fit(self, data: TrainingSet) -> Solution:
        from app.learners.solvers import hinge, platt, scikit

        solve = hinge.fit if self.solver == "auto" else scikit.hinge
        return platt.fit_calibrated(
            data, lambda matrix, signs, weights: solve(matrix, signs, self.C * weights, self)
        )
