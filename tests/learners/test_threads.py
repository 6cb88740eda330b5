"""Work is shared out whole, and each thread's limits end with it."""

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_info

from app.threads import blas_threads_for, even_slices, is_sharing_cores, on_one_core


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_even_slices_hold_each_row_once_and_about_a_step():
    for rows, step in np.random.default_rng(0).integers(2, [20_000, 3000], (300, 2)).tolist():
        parts = [range(rows)[each] for each in even_slices(rows, step)]
        assert [row for part in parts for row in part] == list(range(rows))
        sizes = list(map(len, parts))
        assert min(sizes) > 0 and max(sizes) <= min(min(sizes) + 1, 1.5 * step)
    assert even_slices(0, 10) == []


def test_a_large_matrix_gets_all_cores_unless_they_are_shared_already():
    before = blas_threads()
    with blas_threads_for(100):
        assert blas_threads() == {1}
        with blas_threads_for(2000):
            assert blas_threads() == {cpu_count()}
    with on_one_core(), blas_threads_for(2000):
        assert blas_threads() == {1}
    assert blas_threads() == before and not is_sharing_cores()
