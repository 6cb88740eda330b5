"""The small neural network."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field

from app.learners.base import ClassWeight, Shape, Solution, TrainingSet
from app.learners.descent import Descent, GradientSolver
from app.model.scorers.layers import Activation

_FEWEST_ROWS_TO_SPARE = 50


class Mlp(Descent):
    """A multi-layer perceptron, for classes or a number. Two classes have one sigmoid output."""

    tasks = ("classification", "regression")
    memory_options = "hidden_layers, batch_size or max_levels"

    solver: Literal["auto", GradientSolver] = "auto"
    """`auto` is `adam`."""
    hidden_layers: list[Annotated[int, Field(ge=1, le=10**9)]] = Field([64, 64], max_length=100)
    """The units in each hidden layer."""
    activation: Activation = "relu"
    """Of the hidden layers."""
    class_weight: ClassWeight = None
    """`balanced`, or label to weight. It shifts the probabilities."""

    @classmethod
    def asks_for_descent(cls, given: dict[str, object]) -> bool:
        return True

    def settled(self, rows: int, random_state: int) -> Self:
        if self.early_stopping is None and self.epochs is None and rows >= _FEWEST_ROWS_TO_SPARE:
            return self.model_copy(update={"early_stopping": True}).settled(rows, random_state)
        return super().settled(rows, random_state)

    def memory(self, shape: Shape) -> int:
        rows, sizes = shape.rows, [shape.width, *self.hidden_layers, shape.outputs]
        parameters = sum((inputs + 1) * units for inputs, units in pairwise(sizes))
        return 48 * parameters + 24 * min(rows, self.batch_size or rows) * sum(sizes)

    def fit(self, data: TrainingSet) -> Solution:
        from app.learners.solvers import minibatch

        sizes = [*self.hidden_layers, data.outputs]
        family = data.usual_family(data.outputs)
        return minibatch.fit(data, family, self, sizes, l2=self.l2, activation=self.activation)
