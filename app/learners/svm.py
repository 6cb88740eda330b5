"""The linear support vector machine."""

from typing import Literal

from pydantic import Field

from app.learners.base import ClassWeight, LinearLearner, Shape, Solution, TrainingSet
from app.model.arrays import MANY_WORDS


class Svm(LinearLearner):
    """Hinge loss with a free intercept, one-versus-rest, with probabilities by Platt scaling."""

    tasks = ("classification",)

    C: float = Field(1.0, ge=1e-12, le=1e12)
    """The weight of the margin's violations, as in scikit-learn's `SVC`."""
    solver: Literal["auto", "liblinear"] = "auto"
    """`auto` is exact, except that many words need `liblinear`, which penalises the intercept."""
    class_weight: ClassWeight = None
    """`balanced`, or label to weight. It shifts the probabilities."""

    @property
    def draws_rows(self) -> bool:
        return True

    def memory(self, shape: Shape) -> int:
        return super().memory(shape) if shape.words <= MANY_WORDS else 0

    def fit(self, data: TrainingSet) -> Solution:
        from app.learners.solvers import hinge, platt, scikit

        is_exact = self.solver == "auto" and not data.matrix.has_many_words
        solve = hinge.fit if is_exact else scikit.hinge
        return platt.fit_calibrated(
            data, lambda matrix, signs, weights: solve(matrix, signs, self.C * weights, self)
        )
