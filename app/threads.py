"""Spreads numpy work over the cores. BLAS gains little from threads on tall, thin matrices."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache, reduce
from operator import iadd
from typing import Any, TypeVar

from joblib import cpu_count
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")
Floats = NDArray[Any]
_SHARES = 16
"""Fixed, so that a sum's rounding is the same on any number of cores."""


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cpu_count())


def one_blas_thread() -> AbstractContextManager[Any]:
    limited: AbstractContextManager[Any] = _blas().limit(limits=1)
    return limited


def each(work: Callable[[T], R], items: Sequence[T], cells: int) -> list[R]:
    """On several threads, if there are enough `cells` to repay them."""
    return list(_pool().map(work, items) if cells > 500_000 else map(work, items))


def total(term: Callable[[T], Floats], items: Sequence[T]) -> Floats:
    """`term` must return a new array."""

    def subtotal(share: Sequence[T]) -> Floats:
        return reduce(iadd, map(term, share))

    if len(items) == 1:
        return term(items[0])
    count = min(_SHARES, len(items))
    shares = [items[len(items) * i // count : len(items) * (i + 1) // count] for i in range(count)]
    with one_blas_thread():
        return reduce(iadd, _pool().map(subtotal, shares))
