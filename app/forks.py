"""Spreads work that holds the interpreter's lock over the cores, in forked copies of a worker.

A copy starts in milliseconds and shares the worker's memory, where a new process would take two
seconds and 150 MB. But it has only the thread that forked, and must not use a library's own.
"""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from joblib import cpu_count

from app.threads import is_sharing_cores, on_one_core

T = TypeVar("T")
R = TypeVar("R")
_MOST_BYTES = 2**28
"""In all the copies, which a worker's limit doesn't count."""
_BYTES_OF_A_COPY = 10 * 2**20
_is_allowed = False
_work: Callable[[Any], Any]


def allow() -> None:
    """In a worker, whose other threads are known to hold no lock that such work needs."""
    global _is_allowed
    _is_allowed = sys.platform == "linux" and cpu_count() > 1
    multiprocessing.current_process().daemon = False  # a daemon may have no children


def can_fork() -> bool:
    is_main = threading.current_thread() is threading.main_thread()
    return _is_allowed and is_main and not is_sharing_cores()


def forked_map(work: Callable[[T], R], items: Sequence[T], bytes_each: int = 0) -> list[R]:
    """The first items are worked on here. Only the others and their results are pickled.

    The more memory an item's work takes, `bytes_each`, the fewer copies there are.
    """
    at_once = 1 + min(len(items) - 1, cpu_count(), _MOST_BYTES // (_BYTES_OF_A_COPY + bytes_each))
    if at_once < 2:
        return list(map(work, items))
    own, context = len(items) // at_once, multiprocessing.get_context("fork")
    with on_one_core(), ProcessPoolExecutor(at_once - 1, context, _begin, (work,)) as copies:
        others = copies.map(_do, items[own:])
        return [*map(work, items[:own]), *others]


def _begin(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _do(item: Any) -> Any:
    return _work(item)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
