"""The objective of logistic and softmax regression.

    f(θ) = Σᵢ weightᵢ · -log p(yᵢ | xᵢθ) + l2/2 · ‖w‖²

θ is a flattened [size, outputs] array, with one output for two classes. Within a block of rows,
scores are [outputs, row], along which numpy is quick.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.learners.solvers.design import Block, Design, inverse_of
from app.model.arrays import Floats, Ints
from app.threads import total

_LARGEST_FULL_HESSIAN = 2500


@dataclass
class CrossEntropy:
    design: Design
    target: Ints
    outputs: int
    weights: Floats | None
    l2: float

    @property
    def has_full_hessian(self) -> bool:
        return self.design.size * self.outputs <= _LARGEST_FULL_HESSIAN

    @property
    def total_weight(self) -> float:
        return len(self.design) if self.weights is None else float(self.weights.sum())

    def on_rows(self, rows: Ints, chances: Floats) -> "CrossEntropy":
        """An estimate of this objective, from rows that were drawn with these chances."""
        weights = (1 if self.weights is None else self.weights[rows]) / chances
        return replace(
            self, design=self.design.subset(rows), target=self.target[rows], weights=weights
        )

    def start(self) -> Floats:
        parameters = np.zeros((self.design.size, self.outputs))
        if self.design.intercept and self.outputs == 1:
            share = np.average(self.target, weights=self.weights)
            parameters[0] = np.log(share / (1 - share))
        elif self.design.intercept:
            logs = np.log(np.bincount(self.target, self.weights))
            parameters[0] = logs - logs.mean()
        return parameters.ravel()

    def __call__(self, flat: Floats) -> tuple[float, Floats]:
        """The value and the gradient, in one pass: a block is used twice while it is in cache."""
        parameters = flat.reshape(-1, self.outputs)

        def of_block(block: Block) -> Floats:
            pointwise = self._two_classes if self.outputs == 1 else self._more_classes
            losses, errors = pointwise(block.scores(parameters), block.rows)
            if self.weights is not None:
                losses *= self.weights[block.rows]
                errors *= self.weights[block.rows]
            return np.append(block.sums(errors), losses.sum())

        sums, shrink = total(of_block, self.design.blocks), self._ridge[:, None] * parameters
        return float(sums[-1] + np.vdot(shrink, parameters) / 2), sums[:-1] + shrink.ravel()

    @cached_property
    def _against(self) -> Floats:
        """1 for the first class and -1 for the second."""
        return np.array([1.0, -1.0]).take(self.target)

    def _two_classes(self, scores: Floats, rows: slice) -> tuple[Floats, Floats]:
        """Each row's loss, and its slope in the score. Few steps: each contends for the GIL."""
        wrongness = scores[0] * self._against[rows]
        if wrongness.max() < 700:
            odds = np.exp(wrongness)
            losses = np.log1p(odds)
        else:  # the exponential would overflow
            odds, losses = np.exp(np.minimum(wrongness, 700)), np.logaddexp(0, wrongness)
        return losses, (self._against[rows] * odds / (1 + odds))[None]

    def _more_classes(self, scores: Floats, rows: slice) -> tuple[Floats, Floats]:
        target = self.target[rows]
        own = target * len(target) + np.arange(len(target))
        scores -= scores.max(axis=0)
        errors = np.exp(scores, order="C")
        sums = errors.sum(axis=0)
        errors *= 1 / sums
        errors.ravel()[own] -= 1
        return np.log(sums) - scores.take(own), errors

    def _shares(self, block: Block, flat: Floats) -> tuple[Floats, Floats]:
        """Each class's probability (with one output, the rarer's), and the rows' weights."""
        scores = block.scores(flat.reshape(-1, self.outputs))
        weights = np.ones(scores.shape[1]) if self.weights is None else self.weights[block.rows]
        powers = np.exp(-np.abs(scores) if self.outputs == 1 else scores - scores.max(axis=0))
        return powers / ((self.outputs == 1) + powers.sum(axis=0)), weights

    def _variances(self, flat: Floats) -> Floats:
        """[output, row] weighted p(1 - p)."""
        parts = (self._shares(block, flat) for block in self.design.blocks)
        return np.concatenate(
            [shares * (1 - shares) * weights for shares, weights in parts], axis=1
        )

    def hessian(self, flat: Floats) -> Floats:
        size, outputs = self.design.size, self.outputs
        if outputs == 1:
            return self.design.gram(self._variances(flat)[0]) + np.diag(self._ridge)

        def products(block: Block) -> Floats:
            """Σ weight · pₐ p_b · x xᵀ for all pairs of classes, as one matrix product."""
            (shares, weights), x = self._shares(block, flat), block.expanded().T
            roots, sums = shares * np.sqrt(weights), np.zeros((len(flat), len(flat)))
            for start in range(0, len(weights), 1024):
                part = slice(start, start + 1024)
                spread = np.multiply(x[:, None, part], roots[:, part], order="C").reshape(
                    len(flat), -1
                )
                sums += spread @ spread.T
            return sums

        hessian = -total(products, self.design.blocks).reshape(size, outputs, size, outputs)
        for a in range(outputs):  # pₐ(1 - pₐ) is the sum of pₐ p_b over the other classes
            hessian[:, a, :, a] = 0
            hessian[:, a, :, a] = np.diag(self._ridge) - hessian[:, a].sum(axis=2)
        return hessian.reshape(len(flat), len(flat))

    @property
    def _ridge(self) -> Floats:
        return self.l2 * self.design.penalised

    def hessian_diagonal(self, flat: Floats) -> Floats:
        columns = [self.design.gram_diagonal(v) + self._ridge for v in self._variances(flat)]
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
            for variances in (self._variances(flat) if head else [])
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
