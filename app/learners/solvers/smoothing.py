"""A penalised fit that sets its own penalties, by Wood and Fasiolo's Fellner-Schall updates.

The parameters are [intercept, levels and words, the grids' points] by output.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from app.learners.base import TrainingSet
from app.learners.solvers.design import indicators
from app.learners.solvers.penalties import Penalties
from app.learners.solvers.posterior import Posterior, factor_of
from app.learners.solvers.quasi_newton import descend
from app.learners.solvers.standard_target import StandardTarget, standard_target
from app.model.arrays import Floats, Ints, Matrix, Truth
from app.model.families import Family, as_goals
from app.model.scorers.basis import Basis, Grid
from app.threads import blas_threads_for, parallel_map, total

_ROUNDS_WITH_NEW_CURVATURE = (0, 2)
_MOST_GRAM_ROWS, _GRAM_BLOCK_ROWS = 12_000, 2048
_BLOCK_ROWS = 2**14


Sums = Callable[[Floats], Floats]
"""From parameters to the loss's gradient, with the loss after it."""


def _sums(
    blocks: list[Any], target: Truth, weights: Floats, family: Family, parameters: Floats
) -> Floats:
    """`blocks` are the sparse design, `_BLOCK_ROWS` at a time."""

    def of_block(number: int) -> Floats:
        block, rows = blocks[number], slice(number * _BLOCK_ROWS, (number + 1) * _BLOCK_ROWS)
        scores = (block @ parameters).T.copy()
        loss, slopes = family.total_and_gradient(scores, target[rows], weights[rows])
        return np.append(block.T @ slopes.T, loss)

    return total(of_block, range(len(blocks)))


def _design(grids: list[Grid], matrix: Matrix) -> list[Any]:
    basis = Basis(grids, matrix.width)

    def design(block: Matrix) -> Any:
        points, weights = basis.at(block)
        starts = np.arange(len(block) + 1, dtype=np.int32) * len(points)
        shape = len(block), basis.starts[-1]
        on_grids = sparse.csr_array((weights.T.ravel(), points.T.ravel(), starts), shape)
        on_grids.eliminate_zeros()
        ones = sparse.csr_array(np.ones((len(block), 1)))
        return sparse.hstack([ones, indicators(block), on_grids], format="csr")

    blocks = list(matrix.blocks(_BLOCK_ROWS))
    return parallel_map(design, blocks, len(matrix) * basis.corner_count)


def _diagonals(
    blocks: list[Any], target: Truth, weights: Floats, family: Family, parameters: Floats
) -> Floats:
    """[output, parameter], of the loss's Hessian."""

    def of_block(number: int) -> Floats:
        block, rows = blocks[number], slice(number * _BLOCK_ROWS, (number + 1) * _BLOCK_ROWS)
        curvatures = family.curvature((block @ parameters).T, target[rows]) * weights[rows]
        return np.asarray(curvatures @ block.power(2))

    return total(of_block, range(len(blocks)))


def _on_partition(
    term: Callable[..., Floats],
    grids: list[Grid],
    family: Family,
    units: StandardTarget,
    parameters: Floats,
    data: TrainingSet,
) -> Floats:
    target = standard_target(data, family, like=units)
    return term(_design(grids, data.matrix), target.values, target.weights, family, parameters)


@dataclass(frozen=True)
class _Objective:
    sums: Sums
    penalty: Any
    inverse: Callable[[Floats], Floats]
    has_full_hessian = False
    least_scale = total_weight = 1.0

    def __call__(self, flat: Floats) -> tuple[float, Floats]:
        parameters = flat.reshape(self.penalty.shape[0], -1)
        sums, shrink = self.sums(parameters), self.penalty @ parameters
        return float(sums[-1] + np.vdot(shrink, parameters) / 2), sums[:-1] + shrink.ravel()

    def inverse_hessian(self, flat: Floats) -> Callable[[Floats], Floats]:
        return self.inverse

    def minimised(self, start: Floats, steps: int, gap: float = 1e-6) -> Floats:
        optimum = descend(self, start.ravel(), self.inverse, steps + 1, steps, gap, None)
        return optimum.parameters.reshape(start.shape)


def _scores(blocks: list[Any], parameters: Floats) -> Floats:
    return np.concatenate([block @ parameters for block in blocks])


def _gram(rows: Any, weights: Floats) -> Floats:
    """A sparse product takes over a hundred times as long for each pair of cells."""
    if rows.nnz < 0.09 * rows.shape[0] * rows.shape[1]:
        return np.asarray((rows.T @ (rows * weights[:, None])).toarray())
    rows, gram = (rows * np.sqrt(weights)[:, None]).tocsr(), np.zeros((rows.shape[1],) * 2)
    for start in range(0, rows.shape[0], _GRAM_BLOCK_ROWS):
        block = rows[start : start + _GRAM_BLOCK_ROWS].toarray()
        gram += block.T @ block
    return gram


class Smoother:
    def __init__(
        self, matrix: Matrix, target: Truth, weights: Floats, family: Family, outputs: int
    ) -> None:
        self.matrix, self.target, self.weights, self.family = matrix, target, weights, family
        self.grids: list[Grid] = []
        self.first_point = 1 + matrix.width - matrix.dense.shape[1]
        self.parameters = np.zeros((self.first_point, outputs))
        self.parameters[0] = family.best_constant(target, weights)
        self._penalties = Penalties(matrix)

    def add(self, grids: list[Grid], rounds: int) -> None:
        """Fits them together with all that came before."""
        self.grids += grids
        penalties = self._penalties
        penalties.add(grids)
        self._blocks = _design(self.grids, self.matrix)
        added = penalties.size - len(self.parameters)
        self.parameters = np.pad(self.parameters, ((0, added), (0, 0)))
        with blas_threads_for(len(penalties.joint)):
            self._settle(rounds)

    def _settle(self, rounds: int) -> None:
        penalties = self._penalties
        for number in range(rounds):
            has_moved = self.family.link != "identity"
            if number == 0 or (number in _ROUNDS_WITH_NEW_CURVATURE and has_moved):
                self._measure_curvature()
            self._objective, posterior = self._with_penalties(1)
            is_last = number == rounds - 1
            self.parameters = self._objective.minimised(self.parameters, 25 if is_last else 4)
            if is_last:
                break
            covariances, variances = posterior.spreads(penalties.joint_places)
            freedom = penalties.freedom(covariances, variances, self.parameters.shape[1])
            penalties.update(self.parameters, covariances, variances, self._dispersion(freedom))

    @property
    def work(self) -> int:
        """About how many cells a round touches."""
        return int(len(self._penalties.joint) ** 2 + sum(block.nnz for block in self._blocks))

    @property
    def peak_bytes(self) -> int:
        """About what a fit like this one holds at once."""
        joint, outputs = len(self._penalties.joint), self.parameters.shape[1]
        rows = sum(block.nnz for block in self._blocks)
        return int(8 * (3 * outputs + 2) * joint**2 + 8 * _GRAM_BLOCK_ROWS * joint + 50 * rows)

    def slopes_and_curvatures(self) -> tuple[Floats, Floats]:
        """Of the weighted loss: [output, row]."""
        scores = _scores(self._blocks, self.parameters).T
        slopes = self.family.gradient(scores, as_goals(self.target, len(scores)))
        return slopes * self.weights, self.family.curvature(scores, self.target) * self.weights

    def _measure_curvature(self) -> None:
        """For each output, a sample's Gram matrix of the joint columns, and every diagonal."""
        curvatures, step = self.slopes_and_curvatures()[1], len(self.matrix) // _MOST_GRAM_ROWS + 1
        design, joint = sparse.vstack(self._blocks, format="csr"), self._penalties.joint
        self._diagonals = curvatures @ design.power(2)
        sample, self._grams = design[::step][:, joint], []
        for own, diagonal in zip(curvatures, self._diagonals, strict=True):
            gram = _gram(sample, step * own[::step])
            # A sample may miss a rare level, which would then seem free to move.
            gram[np.diag_indices_from(gram)] += (diagonal[joint] - 2 * gram.diagonal()).clip(0)
            self._grams.append(gram)

    def _with_penalties(self, rows: float) -> tuple[_Objective, Posterior]:
        """For `rows` times as many rows."""
        penalty, joint = self._penalties.matrix(), self._penalties.joint
        of_joint = penalty[joint][:, joint].toarray()
        posterior = Posterior(
            joint,
            factors=[factor_of(rows * gram + of_joint) for gram in self._grams],
            variances=1 / (rows * self._diagonals + penalty.diagonal()).T,
        )
        sums = partial(_sums, self._blocks, self.target, self.weights, self.family)
        return _Objective(sums, penalty, posterior.solve), posterior

    def _dispersion(self, freedom: float) -> float:
        """The slopes' variance over the curvature. It doesn't take weights for more rows."""
        slopes, curvatures = self.slopes_and_curvatures()
        if self.family.has_classes:
            return float((curvatures * self.weights).sum() / max(curvatures.sum(), 1e-300))
        rows = len(self.matrix)
        return float((slopes**2).sum() / curvatures.sum() * rows / max(rows - freedom, 1))

    def scores_without(self, train: Ints, test: Ints) -> Floats:
        """Of `test`, under the same penalties, once only `train` is learned from."""
        learns = np.zeros(len(self.matrix))
        learns[train] = 1
        sums = partial(_sums, self._blocks, self.target, self.weights * learns, self.family)
        objective = replace(self._objective, sums=sums)
        return _scores(self._blocks, objective.minimised(self.parameters, 30))[test]

    def fitted_to(self, data: TrainingSet, target: StandardTarget) -> Floats:
        """The parameters for all the rows, of which those so far may have been a sample."""
        if (rows := data.whole.size if data.whole else len(data)) == len(self.matrix):
            return self.parameters
        blocks, whole = [] if data.whole else _design(self.grids, data.matrix), data.whole

        def over_all(term: Callable[..., Floats], point: Floats) -> Floats:
            if whole is None:
                return term(blocks, target.values, target.weights, self.family, point)
            return whole.rows.reduce(
                partial(_on_partition, term, self.grids, self.family, target.units(), point)
            )

        # The other rows reach corners that the sample doesn't, which would seem free to move.
        times, joint = rows / len(self.matrix), self._penalties.joint
        self._diagonals = over_all(_diagonals, self.parameters) / times
        for gram, diagonal in zip(self._grams, self._diagonals, strict=True):
            gram[np.diag_indices_from(gram)] += (diagonal[joint] - gram.diagonal()).clip(0)
        objective = replace(self._with_penalties(times)[0], sums=partial(over_all, _sums))
        return objective.minimised(self.parameters, *((30, 1e-7) if whole else (20, 1e-5)))

    def tune_words(self, train: Ints, test: Ints) -> None:
        """Words overlap too much for the updates, which leave their ridge too strong."""
        best, kept = np.inf, self._objective
        for _ in range(5):
            losses = self.family.loss(self.scores_without(train, test).T, self.target[test])
            loss = float(losses @ self.weights[test])
            if loss >= best:
                break
            best, kept = loss, self._objective
            self._penalties.scale_words(1 / 3)
            self._objective = self._with_penalties(1)[0]
        self._penalties.scale_words(3)
        self._objective = kept
        self.parameters = kept.minimised(self.parameters, 100)

    def mean_row(self) -> Floats:
        design = sparse.vstack(self._blocks, format="csr")
        return np.asarray(self.weights @ design / self.weights.sum())

    def level_effects(self) -> Floats:
        """[matrix column, output], and a last row of 0 for NO_COLUMN."""
        padding = (self.matrix.dense.shape[1], 1), (0, 0)
        return np.pad(self.parameters[1 : self.first_point], padding)

    def grid_spreads(self) -> list[float]:
        return [float(self.parameters[x].std(axis=0).sum()) for x in self._penalties.of_grids]
