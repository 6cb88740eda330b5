"""The objective of logistic and softmax regression.

    f(θ) = Σᵢ weightᵢ · -log p(yᵢ | xᵢθ) + l2/2 · ‖w‖²

θ is a flattened [size, outputs] array, with one output for two classes.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.learners.solvers.design import Design, inverse_of
from app.model.arrays import Floats, Truth
from app.model.network import softmax

_LARGEST_FULL_HESSIAN = 2500


@dataclass
class CrossEntropy:
    design: Design
    target: Truth
    """Class indexes. With one output, any probability of the second class will do."""
    outputs: int
    weights: Floats | None
    l2: float

    @property
    def has_full_hessian(self) -> bool:
        return self.design.size * self.outputs <= _LARGEST_FULL_HESSIAN

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self.design)) if self.weights is None else self.weights

    def start(self) -> Floats:
        parameters = np.zeros((self.design.size, self.outputs))
        if self.design.intercept and self.outputs == 1:
            share = np.average(self.target, weights=self.weights)
            parameters[0] = np.log(share / (1 - share))
        elif self.design.intercept:
            logs = np.log(np.bincount(self.target.astype(np.intp), self.weights))
            parameters[0] = logs - logs.mean()
        return parameters.ravel()

    def __call__(self, flat: Floats) -> tuple[float, Floats]:
        """The value and the gradient."""
        parameters = flat.reshape(-1, self.outputs)
        losses, errors = self._pointwise(self.design.dot(parameters))
        if self.weights is not None:
            losses *= self.weights
            errors *= self.weights[:, None]
        shrink = self.l2 * self.design.penalised[:, None] * parameters
        gradient = self.design.transposed_dot(errors) + shrink
        return float(losses.sum() + np.vdot(shrink, parameters) / 2), gradient.ravel()

    def _pointwise(self, scores: Floats) -> tuple[Floats, Floats]:
        if self.outputs == 1:
            score = scores[:, 0]
            tail = np.exp(-np.abs(score))
            losses = np.log1p(tail) + (np.maximum(score, 0) - self.target * score)
            # Written from the nearer end, so that a sure row's error keeps its digits.
            errors = ((score >= 0) - self.target) - np.copysign(tail / (1 + tail), score + 0.0)
            return losses, errors[:, None]
        own = np.arange(len(scores)), self.target
        scores -= scores.max(axis=1, keepdims=True)
        errors = np.exp(scores)
        total = errors.sum(axis=1)
        errors /= total[:, None]
        errors[own] -= 1
        return np.log(total) - scores[own], errors

    def _variances(self, flat: Floats) -> tuple[Floats, Floats]:
        """Each row's weighted p(1 - p) for each output, and p."""
        scores = self.design.dot(flat.reshape(-1, self.outputs))
        if self.outputs == 1:
            tail = np.exp(-np.abs(scores))
            shares = tail / (1 + tail)
        else:
            shares = softmax(scores)
        return shares * (1 - shares) * self.row_weights[:, None], shares

    def hessian(self, flat: Floats) -> Floats:
        size, outputs = self.design.size, self.outputs
        variances, shares = self._variances(flat)
        hessian = np.empty((size, outputs, size, outputs))
        for a in range(outputs):
            hessian[:, a, :, a] = self.design.gram(variances[:, a]) + np.diag(self._ridge)
            for b in range(a):
                block = self.design.gram(shares[:, a] * shares[:, b] * self.row_weights)
                hessian[:, a, :, b] = hessian[:, b, :, a] = -block
        return hessian.reshape(len(flat), len(flat))

    @property
    def _ridge(self) -> Floats:
        return self.l2 * self.design.penalised

    def hessian_diagonal(self, flat: Floats) -> Floats:
        columns = [self.design.gram_diagonal(v) + self._ridge for v in self._variances(flat)[0].T]
        return np.maximum(np.column_stack(columns).ravel(), 1e-300)

    def inverse_hessian(self, flat: Floats) -> Callable[[Floats], Floats]:
        """Exact where the Hessian is small; otherwise from its blocks on the diagonal."""
        if not self.has_full_hessian:
            return self._inverse_blocks(flat)
        hessian = self.hessian(flat)
        if self.outputs > 1:
            # Adding one vector to every class changes no probability, so nothing curves that way.
            blocks = hessian.reshape(self.design.size, self.outputs, self.design.size, self.outputs)
            blocks += np.einsum("iaja->ij", blocks)[:, None, :, None] / self.outputs**2
        return inverse_of(hessian)

    def _inverse_blocks(self, flat: Floats) -> Callable[[Floats], Floats]:
        design = self.design
        diagonal = self.hessian_diagonal(flat).reshape(-1, self.outputs)
        head = design.split if design.split**2 * self.outputs <= _LARGEST_FULL_HESSIAN**2 else 0
        solvers = [
            inverse_of(design.gram(variances, dense_only=True) + np.diag(self._ridge[:head]))
            for variances in (self._variances(flat)[0].T if head else [])
        ]

        def solve(vector: Floats) -> Floats:
            columns = vector.reshape(-1, self.outputs)
            result: Floats = columns / diagonal
            for output, solver in enumerate(solvers):
                result[:head, output] = solver(columns[:head, output])
            if self.outputs > 1:
                result -= result.mean(axis=1, keepdims=True)
            return result.ravel()

        return solve
