"""The additive model."""

from typing import Any

from pydantic import Field

from app.learners.base import ClassWeight, Shape, Solution, TrainingSet
from app.learners.family_choice import FamilyChoice

MOST_POINTS = 1500
"""On all curves together, unless that leaves a curve fewer than three."""


class Additive(FamilyChoice):
    """A curve for each number, a shrunk effect for each level and word, and surfaces for a few
    pairs of columns. It sets its own penalties."""

    tasks = ("classification", "regression")
    memory_options = "max_pairs or max_knots"
    is_flexible = True

    max_knots: int = Field(64, ge=2, le=256)
    """The most points on a curve. Small tables get fewer."""
    max_pairs: int = Field(16, ge=0, le=50)
    """The most pairs of columns that get a surface. Only those that clearly help do."""
    class_weight: ClassWeight = None
    """`balanced`, or label to weight. It shifts the probabilities."""

    @classmethod
    def takes_partitions(cls, given: dict[str, Any]) -> bool:
        return True

    def memory(self, shape: Shape) -> int:
        points = max(3 * shape.dense, min(MOST_POINTS, 64 * shape.dense)) + min(shape.width, 1000)
        corners = 2 * shape.dense + shape.blocks + 4 * self.max_pairs
        squares = (2 * shape.outputs + 3) * (points + 100 * self.max_pairs) ** 2
        return 8 * squares + 12 * shape.rows * corners

    def fit(self, data: TrainingSet) -> Solution:
        from app.learners.solvers import additive

        knots = min(max(1.6 * len(data) ** (1 / 3), 8), self.max_knots)
        knots = min(knots, max(MOST_POINTS / (data.matrix.dense.shape[1] or 1), 3))
        return additive.fit(data, self.family_for(data), int(knots), self.max_pairs)
