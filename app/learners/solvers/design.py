"""The products that solvers need from X = [1 | dense - centre | 0/1 columns | words].

X is [rows, size]; the leading 1 is there only with an intercept. Parameters are [size, outputs].
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from operator import add
from typing import Any, TypeVar

import numpy as np
from scipy import linalg, sparse

from app.learners.base import TrainingSet, Whole
from app.model.arrays import Floats, Ints, Matrix, Truth
from app.model.scorers.layers import Layer
from app.threads import even_slices, take_columns, total

T = TypeVar("T")
_NO_TARGET = np.empty(0)
_BLOCK_CELLS = 2**20
"""With smaller blocks, threads spend their time on handing the interpreter over."""
_WIDEST_BY_BLOCK = 1000
"""Beyond this, a Gram matrix for each block would cost more memory than the threads are worth."""


def indicators(matrix: Matrix) -> Any:
    """The columns after the dense ones, 0/1 and words, as a sparse array."""
    codes, offset = np.ascontiguousarray(matrix.codes), matrix.dense.shape[1]
    used = codes >= 0
    if used.all():
        columns, starts = codes.ravel(), np.arange(len(codes) + 1) * codes.shape[1]
    else:
        columns, last = codes.compress(used.ravel()), codes.shape[1] - 1
        starts = np.append(0, used.cumsum(dtype=np.int32)[last :: last + 1])
    parts = np.ones(len(columns)), (columns - offset).astype(np.int32), starts.astype(np.int32)
    shape = len(matrix), matrix.width - offset
    if (words := matrix.words) is None:
        return sparse.csr_array(parts, shape)
    places = (words.columns - offset).astype(np.int32), words.starts.astype(np.int32)
    return sparse.csr_array(parts, shape) + sparse.csr_array((words.values, *places), shape)


class Block:
    """Some rows of X, few enough to stay in cache."""

    def __init__(
        self, matrix: Matrix, rows: slice, first: int, centre: Floats, is_used_once: bool = False
    ) -> None:
        self.matrix, self.rows, self.first = matrix[rows], rows, first
        # For one output and one use, the sparse array isn't worth building.
        self._goes_by_codes = is_used_once and matrix.words is None and matrix.codes.shape[1] > 0
        self.dense = self.matrix.dense - centre if centre.any() else self.matrix.dense
        self.split, self.size = first + len(centre), first + matrix.width

    @cached_property
    def sparse(self) -> Any:
        return indicators(self.matrix)

    @cached_property
    def _sparse_by_column(self) -> Any:
        return self.sparse.T

    @cached_property
    def _codes(self) -> Ints:
        """[block, row], with 0 for no column."""
        return np.add(self.matrix.codes.T, 1, dtype=np.intp, order="C")

    def scores(self, parameters: Floats) -> Floats:
        """(Xθ)ᵀ, without the matrix's offset."""
        scores: Floats = parameters[self.first : self.split].T @ self.dense.T
        if self._goes_by_codes and parameters.size == self.size:
            weights = np.append(0, parameters[self.first :])
            for codes in self._codes:
                scores += weights.take(codes)
        elif self.split < self.size:
            scores += (self.sparse @ parameters[self.split :]).T
        if self.first:
            scores += parameters[:1].T
        return scores

    def sums(self, values: Floats) -> Floats:
        """Xᵀ valuesᵀ"""
        parts = [values.sum(axis=-1)[None]] * self.first + [(values @ self.dense).T]
        if self._goes_by_codes and values.size == len(self.dense):
            sums = sum(np.bincount(x, values.ravel(), self.matrix.width + 1) for x in self._codes)
            parts.append(
                np.asarray(sums)[1 + self.dense.shape[1] :].reshape(-1, *values.shape[:-1])
            )
        elif self.split < self.size:
            parts.append(self._sparse_by_column @ values.T)
        return np.concatenate(parts)

    def add_gram(self, gram: Floats, weights: Floats | None) -> Floats:
        """Add to the lower triangle, of all the columns or of as many as `gram` has."""
        first, split = self.first, self.split
        roots = np.ones(len(self.dense)) if weights is None else np.sqrt(weights)
        if split < len(gram) and self._is_quicker_in_full:
            full = self.expanded()
            full *= roots[:, None]
            gram += full.T @ full
            return gram
        scaled = self.dense if weights is None else self.dense * roots[:, None]
        gram[first:split, first:split] += scaled.T @ scaled
        if first:
            gram[:split, 0] += np.append(roots @ roots, roots @ scaled)
        if split < len(gram):
            weighted = self._sparse_by_column.tocsr()
            if weights is not None:
                weighted.data *= weights.take(weighted.indices)
            pairs = (weighted @ self.sparse).tocoo()
            gram[split + pairs.row, split + pairs.col] += pairs.data
            gram[split:, first:split] += weighted @ np.ascontiguousarray(self.dense)
            gram[split:, :first] += weighted.sum(axis=1)[:, None]
        return gram

    @property
    def _is_quicker_in_full(self) -> bool:
        """A sparse product is slow to start, and takes 300 times as long for each pair of cells."""
        rows, blocks = self.matrix.codes.shape
        return self.matrix.words is None and self.size**2 < 300 * blocks**2 + 1e7 / rows

    def expanded(self) -> Floats:
        full = np.ones((len(self.dense), self.size), order="F")
        full[:, self.first : self.split] = self.dense
        if self.split < self.size:
            full[:, self.split :] = self.sparse.toarray()
        return full


class Design:
    """Of the rows at hand. Only `reduce`, and what is built on it, sees a larger `whole`."""

    def __init__(
        self,
        matrix: Matrix,
        intercept: bool,
        centre: Floats | None = None,
        target: Truth = _NO_TARGET,
        weights: Floats | None = None,
    ) -> None:
        self.matrix, self.intercept, self.target, self.weights = matrix, intercept, target, weights
        self.first = int(intercept)
        self.split = self.first + matrix.dense.shape[1]
        self.size = self.first + matrix.width
        if centre is not None:
            self.centre = centre
        self.whole: Whole | None = None
        self.is_used_once = False
        self._kept: Ints | None = None

    @classmethod
    def of(cls, data: TrainingSet, intercept: bool, centre: Floats | None = None) -> "Design":
        design = cls(data.matrix, intercept, centre, data.target, data.row_weights)
        design.whole = data.whole
        return design

    def only(self, kept: Ints) -> "Design":
        """With these of its columns, and with their part of the Gram matrix if that is known."""
        assert self._kept is None
        centre = self.centre[kept[kept < len(self.centre)]]
        design = Design(self.matrix.only(kept), self.intercept, centre, self.target, self.weights)
        places = np.append(np.arange(self.first), self.first + kept)
        design.whole, design._kept = self.whole, kept
        if "plain_gram" in vars(self):
            design.plain_gram = self.plain_gram[np.ix_(places, places)]
        return design

    def reduce(self, term: Callable[["Design"], T], merge: Callable[[T, T], T] = add) -> T:
        """Over all the rows. Those in memory are the one partition."""
        if self.whole is None:
            return term(self)
        layout = self.intercept, self._kept, self.centre
        return self.whole.rows.reduce(partial(_on_partition, layout, term), merge)

    @property
    def all_rows(self) -> int:
        return self.whole.size if self.whole else len(self)

    @property
    def total_weight(self) -> float:
        """Of all the rows."""
        own = len(self) if self.weights is None else float(self.weights.sum())
        return own * self.all_rows / len(self)

    @cached_property
    def centre(self) -> Floats:
        """A column far from zero is nearly a copy of the intercept. Moving it changes no fit."""
        sample = self.matrix.dense[:: len(self) // 256 + 1]
        mean: Floats = sample.mean(axis=0)
        # A column that is nearly always 0 looks constant once scaled, yet needs no moving.
        is_far = abs(mean) > np.maximum(sample.std(axis=0), 0.5 * (np.ptp(sample, axis=0) == 0))
        return mean if self.intercept and is_far.any() else 0 * mean

    def __len__(self) -> int:
        return len(self.matrix)

    def subset(self, rows: Ints, weights: Floats | None = None) -> "Design":
        whole = self.matrix
        dense = take_columns(list(whole.dense.T), rows)
        rest = replace(whole, dense=whole.dense[:, :0])[rows]
        target = self.target[rows] if len(self.target) else self.target
        return Design(replace(rest, dense=dense), self.intercept, self.centre, target, weights)

    @cached_property
    def blocks(self) -> list[Block]:
        most = 2**15 if self.size <= 128 else 2**14  # it may be written out, or scored by class
        step = min(max(_BLOCK_CELLS // (self.split + 1), 2 * self.split), most)
        rows = even_slices(len(self), step)
        return [
            Block(self.matrix, each, self.first, self.centre, self.is_used_once) for each in rows
        ]

    @cached_property
    def penalised(self) -> Floats:
        """1 for each parameter but the intercept."""
        return (np.arange(self.size) >= self.first).astype(np.float64)

    def dot(self, parameters: Floats) -> Floats:
        return np.concatenate([block.scores(parameters).T for block in self.blocks])

    def transposed_dot(self, values: Floats) -> Floats:
        return total(lambda block: block.sums(values[block.rows]), self.blocks)

    def gram_times(self, vector: Floats) -> Floats:
        """With the rows' own weights. A block is used twice while it is in cache."""

        def of_block(block: Block) -> Floats:
            scores = block.scores(vector)
            return block.sums(scores if self.weights is None else scores * self.weights[block.rows])

        return total(of_block, self.blocks)

    def gram(self, weights: Floats | None = None, dense_only: bool = False) -> Floats:
        """Xᵀ diag(weights) X, for weights that are not negative."""
        size = self.split if dense_only else self.size

        def add(block: Block, gram: Floats) -> Floats:
            return block.add_gram(gram, None if weights is None else weights[block.rows])

        if size <= _WIDEST_BY_BLOCK:
            gram = total(lambda block: add(block, np.zeros((size, size))), self.blocks)
        else:
            gram = np.zeros((size, size))
            for block in self.blocks:
                add(block, gram)
        gram[: self.split, self.split :] = gram[self.split :, : self.split].T
        gram[: self.first] = gram[:, : self.first].T
        return gram

    def gram_diagonal(self, weights: Floats) -> Floats:
        """[size, output] for [output, row] weights, or a vector for a vector."""

        def of_block(block: Block) -> Floats:
            own = weights[..., block.rows]
            diagonal = block.sums(own)  # right for the columns of 0 and 1
            diagonal[self.first : self.split] = (own @ block.dense**2).T
            if block.matrix.words is not None:
                diagonal[self.split :] = (own @ block.sparse.power(2)).T
            return diagonal

        return total(of_block, self.blocks)

    @cached_property
    def plain_gram(self) -> Floats:
        """Of all the rows."""
        return self.reduce(_weighted_gram)

    def residuals(self, parameters: Floats, level: float = 0) -> Floats:
        """Of a fit to the target less `level`."""
        centred: Floats = self.target - np.float64(level)
        return centred - self.dot(parameters) if parameters.any() else centred

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def parameters(self, layer: Layer) -> Floats:
        bias = layer.bias + self.centre @ layer.weights[: len(self.centre)]
        return np.vstack([bias, layer.weights])[1 - self.first :]

    def layer(self, parameters: Floats) -> Layer:
        """The parameters as they apply to the matrix itself."""
        parameters = parameters.reshape(self.size, -1)
        bias = parameters[0] if self.intercept else np.zeros(parameters.shape[1])
        shift = self.centre @ parameters[self.first : self.split]
        return Layer(parameters[self.first :].copy(), bias - shift)


def _on_partition(
    layout: tuple[bool, Ints | None, Floats], term: Callable[[Design], T], data: TrainingSet
) -> T:
    intercept, kept, centre = layout
    if kept is not None:
        data = replace(data, matrix=data.matrix.only(kept))
    design = Design.of(data, intercept, centre)
    design.is_used_once = True
    return term(design)


def _weighted_gram(design: Design) -> Floats:
    return design.gram(design.weights)


def inverse_of(matrix: Floats) -> Callable[[Floats], Floats]:
    """A solver for a positive semi-definite matrix, whatever the scale of its columns."""
    scale = np.sqrt(np.maximum(matrix.diagonal(), 1e-300))
    jitter = 1e-14
    while True:
        scaled = matrix / scale
        scaled /= scale[:, None]
        np.fill_diagonal(scaled, 1 + jitter)
        try:
            factor = linalg.cho_factor(scaled.T, overwrite_a=True)
        except linalg.LinAlgError:
            jitter *= 100
        else:
            return lambda v: linalg.cho_solve(factor, v / scale, check_finite=False) / scale
