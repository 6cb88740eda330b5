"""Spreads numpy work over the cores. BLAS gains little from threads on tall, thin matrices."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, reduce
from itertools import islice
from operator import iadd
from typing import Any, TypeVar

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")
Floats = NDArray[Any]
_POOL_NAME = "numpy work"
_SHARES = 16
"""Fixed, so that a sum's rounding is the same on any number of cores."""


_cores = cache(cpu_count)


@cache
def _blas(has_scipy: bool) -> Any:
    """The libraries that are loaded. SciPy brings one of its own."""
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, _POOL_NAME)


os.register_at_fork(after_in_child=_pool.cache_clear)  # its threads stay behind


def is_sharing_cores() -> bool:
    """Whether this thread is one of several that are at work side by side."""
    return threading.current_thread().name.startswith(_POOL_NAME)


@contextmanager
def on_one_core() -> Iterator[None]:
    """The calling thread sets no other to work, and nor does a forked copy of it."""
    thread = threading.current_thread()
    with one_blas_thread():
        name, thread.name = thread.name, _POOL_NAME
        try:
            yield
        finally:
            thread.name = name


def _in_parallel(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """A thread of the pool does the work itself, as it must never wait for the pool."""
    if is_sharing_cores():
        return list(map(work, items))
    with one_blas_thread():
        return list(_pool(_cores()).map(work, items))


def in_order(work: Callable[[T], R], items: Sequence[T], at_once: int) -> Iterator[R]:
    """For large items. One more than `at_once` is queued, so that a quick thread needn't wait."""
    if min(at_once, len(items)) < 2:
        yield from map(work, items)
        return
    with one_blas_thread():
        coming = deque(_pool(at_once).submit(work, item) for item in items[: at_once + 1])
        try:
            for item in items[at_once + 1 :]:
                yield coming.popleft().result()
                coming.append(_pool(at_once).submit(work, item))
            while coming:
                yield coming.popleft().result()
        finally:
            wait([future for future in reversed(coming) if not future.cancel()])


@contextmanager
def ahead(items: Iterator[T]) -> Iterator[Iterator[T]]:
    """Each item is made in another thread, while the caller works on the one before."""

    def in_turn() -> Iterator[T]:
        coming = maker.submit(list, islice(items, 1))
        while made := coming.result():
            coming = maker.submit(list, islice(items, 1))
            yield made.pop()

    try:
        with ThreadPoolExecutor(1) as maker:
            yield in_turn()
    finally:
        if isinstance(items, Generator):
            items.close()


def _blas_threads(count: int) -> AbstractContextManager[Any]:
    if is_sharing_cores():  # it has one already, and in a forked copy any limit starts idle threads
        return nullcontext()
    limited: AbstractContextManager[Any] = _blas("scipy.linalg" in sys.modules).limit(limits=count)
    return limited


def one_blas_thread(if_: bool = True) -> AbstractContextManager[Any]:
    return _blas_threads(1) if if_ else nullcontext()


def blas_threads_for(size: int) -> AbstractContextManager[Any]:
    """For work on a square matrix. A BLAS thread is slow to wake, and then spins on a core."""
    return _blas_threads(1 if size < 1000 else _cores())


@cache
def _openmp() -> Any:
    return ThreadpoolController().select(user_api="openmp")


def one_openmp_thread(if_: bool) -> AbstractContextManager[Any]:
    """For the calling thread alone."""
    limited: AbstractContextManager[Any] = _openmp().limit(limits=1 if if_ else None)
    return limited


def parallel_map(work: Callable[[T], R], items: Sequence[T], cells: int) -> list[R]:
    """On several threads, if there are enough `cells` to repay them."""
    is_worth_it = cells > max(500_000, 5000 * len(items))
    return _in_parallel(work, items) if is_worth_it else list(map(work, items))


def take_columns(columns: Sequence[Floats], rows: NDArray[Any]) -> Floats:
    """These rows of the columns, as a matrix that is stored by column."""
    taken = np.empty((len(rows), len(columns)), order="F")

    def fill(share: NDArray[Any]) -> None:
        for i in share:
            columns[i].take(rows, out=taken[:, i], mode="clip")

    parallel_map(fill, np.array_split(np.arange(len(columns)), _SHARES), taken.size)
    return taken


def even_slices(rows: int, step: int) -> list[slice]:
    """Of about `step` rows, and so many that no thread of `total` waits for another's last."""
    count = -(-rows // step)
    if count > 1:
        multiple = 2 if count < _SHARES else _SHARES
        count = multiple * ((count + multiple // 2) // multiple)
    return [slice(rows * i // count, rows * (i + 1) // count) for i in range(count)]


def total(term: Callable[[T], Floats], items: Sequence[T]) -> Floats:
    """`term` must return a new array."""

    def subtotal(share: Sequence[T]) -> Floats:
        return reduce(iadd, map(term, share))

    if len(items) == 1:
        return term(items[0])
    count = min(_SHARES, len(items))
    shares = [items[len(items) * i // count : len(items) * (i + 1) // count] for i in range(count)]
    return reduce(iadd, _in_parallel(subtotal, shares))
