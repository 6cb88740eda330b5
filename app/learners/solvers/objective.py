"""What an exact solver minimises.

    f(θ) = Σᵢ weightᵢ · loss(xᵢθ + offsetᵢ, yᵢ) + l2/2 · ‖w‖²

θ is a flattened [size, outputs] array. One output may be of any family; several are a softmax's.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from app.learners.solvers.design import Block, Design, inverse_of
from app.model.arrays import Floats, Ints, Truth
from app.model.families import Family, softmax
from app.threads import total

LARGEST_FULL_HESSIAN = 2500
_MOST_DENSE_WORK = 1e8


def _scores(block: Block, parameters: Floats) -> Floats:
    return block.matrix.with_offset(block.scores(parameters).T).T


@dataclass
class Objective:
    family: Family
    design: Design
    outputs: int
    l2: float

    @property
    def target(self) -> Truth:
        return self.design.target

    @property
    def weights(self) -> Floats | None:
        return self.design.weights

    def _total(self, own: Callable[["Objective", Floats], Floats], flat: Floats) -> Floats:
        """The sum over all partitions of what a method gives for the rows at hand."""
        return self.design.reduce(partial(_on_design, self.family, self.outputs, own, flat))

    @property
    def has_full_hessian(self) -> bool:
        return self.design.size * self.outputs <= LARGEST_FULL_HESSIAN

    @property
    def total_weight(self) -> float:
        return self.design.total_weight

    @cached_property
    def least_scale(self) -> float:
        """Gains are measured against the objective, or against this if that is nearer to 0."""
        of_a_row = self.total_weight / self.design.all_rows
        if self.family.power:
            of_a_row *= float(self.target.mean()) ** (2 - self.family.power)
        return min(of_a_row, 1)

    def on_rows(self, rows: Ints, chances: Floats) -> "Objective":
        """An estimate of this objective, from rows that were drawn with these chances."""
        weights = (1 if self.weights is None else self.weights[rows]) / chances
        return replace(self, design=self.design.subset(rows, weights))

    def at_hand(self) -> "Objective":
        """An estimate of this objective, from the sample that is in memory."""
        own = self.design
        weights = own.weighted(np.full(len(own), own.all_rows / len(own)))
        return replace(
            self, design=Design(own.matrix, own.intercept, own.centre, own.target, weights)
        )

    def start(self) -> Floats:
        parameters = np.zeros((self.design.size, self.outputs))
        if self.design.intercept:
            parameters[0] = self.family.best_beside(
                self.design.matrix.offset, self.target, self.weights
            )
        return parameters.ravel()

    def __call__(self, flat: Floats) -> tuple[float, Floats]:
        """The value and the gradient."""
        sums, shrink = self._total(Objective._own_sums, flat), self._ridges * flat
        return float(sums[-1] + shrink @ flat / 2), sums[:-1] + shrink

    def _own_sums(self, flat: Floats) -> Floats:
        """In one pass: a block is used twice while it is in cache."""
        parameters = flat.reshape(-1, self.outputs)

        def of_block(block: Block) -> Floats:
            scores, truth = _scores(block, parameters), self.target[block.rows]
            weights = None if self.weights is None else self.weights[block.rows]
            loss, slopes = self.family.total_and_gradient(scores, truth, weights)
            return np.append(block.sums(slopes), loss)

        return total(of_block, self.design.blocks)

    def _curvatures(self, flat: Floats) -> Floats:
        """[output, row], weighted."""
        parameters = flat.reshape(-1, self.outputs)
        by_block = [
            self.family.curvature(_scores(block, parameters), self.target[block.rows])
            for block in self.design.blocks
        ]
        curvatures = np.concatenate(by_block, axis=1)
        return curvatures if self.weights is None else curvatures * self.weights

    def hessian(self, flat: Floats) -> Floats:
        hessian = self._total(Objective._own_hessian, flat)
        hessian[np.diag_indices_from(hessian)] += self._ridges
        return hessian

    def _own_hessian(self, flat: Floats) -> Floats:
        size, outputs = self.design.size, self.outputs
        if outputs == 1:
            return self.design.gram(self._curvatures(flat)[0])

        # Many rows that are mostly zeros aren't worth writing out.
        filled = self.design.split + self.design.matrix.codes.shape[1]
        is_sparse = size > 8 * filled and len(self.design) * size**2 > _MOST_DENSE_WORK
        hessian = -(self._products_by_pair if is_sparse else self._products)(flat)
        for a in range(outputs):  # pₐ(1 - pₐ) is the sum of pₐ p_b over the other classes
            hessian[:, a, :, a] = 0
            hessian[:, a, :, a] = -hessian[:, a].sum(axis=2)
        return hessian.reshape(len(flat), len(flat))

    def _products(self, flat: Floats) -> Floats:
        """Σ weight · pₐ p_b · x xᵀ for all pairs of classes, as one matrix product."""
        size, outputs = self.design.size, self.outputs

        def of_block(block: Block) -> Floats:
            roots = softmax(block.scores(flat.reshape(size, outputs)), axis=0)
            if self.weights is not None:
                roots *= np.sqrt(self.weights[block.rows])
            x = block.expanded().T
            sums = np.zeros((len(flat), len(flat)))
            for start in range(0, x.shape[1], 1024):
                part = slice(start, start + 1024)
                spread = np.multiply(x[:, None, part], roots[:, part], order="C")
                spread = spread.reshape(len(flat), -1)
                sums += spread @ spread.T
            return sums

        return total(of_block, self.design.blocks).reshape(size, outputs, size, outputs)

    def _products_by_pair(self, flat: Floats) -> Floats:
        design, outputs = self.design, self.outputs
        chances = softmax(design.dot(flat.reshape(-1, outputs)).T, axis=0)
        sums = np.zeros((design.size, outputs, design.size, outputs))
        for a, b in combinations(range(outputs), 2):
            sums[:, a, :, b] = sums[:, b, :, a] = design.gram(
                design.weighted(chances[a] * chances[b])
            )
        return sums

    @property
    def _ridges(self) -> Floats:
        return self.l2 * np.repeat(self.design.penalised, self.outputs)

    def hessian_diagonal(self, flat: Floats) -> Floats:
        return np.maximum(self._total(Objective._own_diagonal, flat) + self._ridges, 1e-300)

    def _own_diagonal(self, flat: Floats) -> Floats:
        return self.design.gram_diagonal(self._curvatures(flat)).ravel()

    def _own_dense_grams(self, flat: Floats) -> Floats:
        return np.array([self.design.gram(x, dense_only=True) for x in self._curvatures(flat)])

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
        head = design.split if design.split**2 * self.outputs <= LARGEST_FULL_HESSIAN**2 else 0
        grams = self._total(Objective._own_dense_grams, flat) if head else ()
        solvers = [inverse_of(gram + self.l2 * np.diag(design.penalised[:head])) for gram in grams]

        def solve(vector: Floats) -> Floats:
            columns = vector.reshape(-1, self.outputs)
            result: Floats = columns / diagonal
            for output, solver in enumerate(solvers):
                result[:head, output] = solver(columns[:head, output])
            if self.outputs > 1:
                result -= result.mean(axis=1, keepdims=True)
            return result.ravel()

        return solve


def _on_design(
    family: Family,
    outputs: int,
    own: Callable[[Objective, Floats], Floats],
    flat: Floats,
    design: Design,
) -> Floats:
    return own(Objective(family, design, outputs, l2=0), flat)
