"""The products that solvers need from X = [1 | dense - centre | 0/1 columns].

X is [rows, size]; the leading 1 is there only with an intercept. Parameters are [size, outputs].
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, sparse

from app.model.arrays import Floats, Ints, Matrix
from app.model.network import Layer

_BLOCK_CELLS = 2**17


def indicators(matrix: Matrix) -> Any:
    """The 0/1 columns, as a sparse array."""
    codes, offset = np.ascontiguousarray(matrix.codes), matrix.dense.shape[1]
    used = codes >= 0
    starts = np.concatenate([[0], np.cumsum(used.sum(axis=1))]).astype(np.int32)
    columns = (codes[used] - offset).astype(np.int32)
    shape = len(matrix), matrix.width - offset
    return sparse.csr_array((np.ones(len(columns)), columns, starts), shape)


class Design:
    def __init__(self, matrix: Matrix, intercept: bool, centre: Floats | None = None) -> None:
        self.matrix, self.intercept = matrix, intercept
        self.first = int(intercept)
        self.split = self.first + matrix.dense.shape[1]
        self.size = self.first + matrix.width
        self.centre = self._choose_centre() if centre is None else centre

    def _choose_centre(self) -> Floats:
        """A column far from zero is nearly a copy of the intercept. Moving it changes no fit."""
        sample = self.matrix.dense[:: len(self) // 256 + 1]
        mean: Floats = sample.mean(axis=0)
        return mean if self.intercept and (abs(mean) > sample.std(axis=0)).any() else 0 * mean

    def __len__(self) -> int:
        return len(self.matrix)

    def __getitem__(self, rows: slice | Ints) -> "Design":
        return Design(self.matrix[rows], self.intercept, self.centre)

    @cached_property
    def dense(self) -> Floats:
        return self.matrix.dense - self.centre if self.centre.any() else self.matrix.dense

    @cached_property
    def sparse(self) -> Any:
        return indicators(self.matrix)

    @cached_property
    def penalised(self) -> Floats:
        """1 for each parameter but the intercept."""
        return (np.arange(self.size) >= self.first).astype(np.float64)

    def dot(self, parameters: Floats) -> Floats:
        product: Floats = self.dense @ parameters[self.first : self.split]
        if self.split < self.size:
            product += self.sparse @ parameters[self.split :]
        if self.intercept:
            product += parameters[0]
        return product

    def transposed_dot(self, values: Floats) -> Floats:
        parts = [values.sum(axis=0, keepdims=True)] * self.first + [self.dense.T @ values]
        if self.split < self.size:
            parts.append(self.sparse.T @ values)
        return np.concatenate(parts)

    def gram(self, weights: Floats | None = None, dense_only: bool = False) -> Floats:
        """Xᵀ diag(weights) X, for weights that are not negative."""
        first, split = self.first, self.split
        size = split if dense_only else self.size
        gram = np.zeros((size, size))
        step = max(_BLOCK_CELLS // max(split, 1), 4 * split)
        for start in range(0, len(self), step):
            block = self.dense[start : start + step]
            roots = (
                np.ones(len(block)) if weights is None else np.sqrt(weights[start : start + step])
            )
            block = block if weights is None else block * roots[:, None]
            gram[first:split, first:split] += block.T @ block
            if first:
                gram[1:split, 0] += roots @ block
                gram[0, 0] += roots @ roots
        if split < size:
            weighted = self.sparse.T if weights is None else self.sparse.T * weights
            gram[split:, split:] = (weighted @ self.sparse).toarray()
            for i, column in enumerate(self.dense.T, first):
                gram[split:, i] = weighted @ column
            if first:
                gram[split:, 0] = weighted.sum(axis=1)
            gram[:split, split:] = gram[split:, :split].T
        if first:
            gram[0] = gram[:, 0]
        return gram

    def gram_diagonal(self, weights: Floats) -> Floats:
        squares = np.einsum("ij,ij,i->j", self.dense, self.dense, weights)
        return np.concatenate([[weights.sum()] * self.first, squares, self.sparse.T @ weights])

    @cached_property
    def plain_gram(self) -> Floats:
        return self.gram()

    def expanded(self) -> Floats:
        full = Matrix(self.dense, self.matrix.codes, self.matrix.width).expanded()
        return np.hstack([np.ones((len(self), self.first)), full])

    def parameters(self, layer: Layer) -> Floats:
        bias = layer.bias + self.centre @ layer.weights[: len(self.centre)]
        return np.vstack([bias, layer.weights])[1 - self.first :]

    def layer(self, parameters: Floats) -> Layer:
        """The parameters as they apply to the matrix itself."""
        parameters = parameters.reshape(self.size, -1)
        bias = parameters[0] if self.intercept else np.zeros(parameters.shape[1])
        shift = self.centre @ parameters[self.first : self.split]
        return Layer(parameters[self.first :].copy(), bias - shift)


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
