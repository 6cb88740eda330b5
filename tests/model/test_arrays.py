"""A matrix with words gives what the same matrix gives when it is written out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from app.learners.solvers.design import Design
from app.model.arrays import Matrix, Part, WordColumns


@pytest.mark.parametrize("rows", [slice(None), slice(3, 9), np.array([7, 0, 0, 19]), np.arange(20)])
def test_words_and_offsets_follow_every_operation(rows):
    random = np.random.default_rng(0)
    dense, codes = random.normal(size=(20, 2)), random.choice([-1, 2, 3], (20, 1))
    words = sparse.random_array((20, 6), density=0.2, format="csr", rng=random)
    stored = WordColumns(4, words.indptr, words.indices + 4, words.data)
    offset = random.normal(size=20)
    matrix = Matrix(dense, codes, 10, stored, offset)[rows]
    full = np.c_[dense, codes == 2, codes == 3, words.toarray()][rows]
    weights, by_row = random.normal(size=(10, 3)), random.random(len(full))
    assert_allclose(matrix.expanded(), full)
    assert_allclose(matrix.with_offset(matrix @ weights), full @ weights + offset[rows, None])
    assert_allclose(matrix @ weights[:, 0], full @ weights[:, 0])
    assert_allclose(matrix.column_means(by_row), np.average(full, 0, by_row))
    part = Part([5, 6, 7], words=range(5, 8))
    assert_allclose(matrix.share(part, weights), full[:, 5:8] @ weights[5:8])
    design, x = Design(matrix, True, np.zeros(2)), np.c_[np.ones(len(full)), full]
    assert_allclose(design.gram(by_row), x.T * by_row @ x, atol=1e-12)
    assert_allclose(design.gram_diagonal(by_row), by_row @ x**2)
    assert_allclose(design.subset(np.array([2, 1])).matrix.expanded(), full[[2, 1]])
