"""The life of a worker process."""

import gc
import importlib
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, TypeVar

import psutil
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from app import forks, heap
from app.jobs import memory
from app.storage import scratch

T = TypeVar("T")
OUT_OF_MEMORY = 77
"""The exit code of a worker that passed its memory limit."""
CROWDED_OUT = 78
"""The exit code of the largest of several busy workers that passed the limit together."""
OVERRAN = (-signal.SIGPROF, -signal.SIGALRM)
BRIEF_SPINNING = {
    "OMP_WAIT_POLICY": "passive",
    "GOMP_SPINCOUNT": "500",  # the steps of a tree follow each other sooner than a thread wakes
    "OPENBLAS_THREAD_TIMEOUT": "20",
}
"""An idle thread that spins takes a core from the busy ones. A worker must start with these."""
_is_busy, _has_worked = threading.Event(), threading.Event()


class _WithoutPandas:
    """Where it is installed, scikit-learn loads it. That costs 60 MB, and nothing here uses it."""

    def find_spec(self, name: str, path: object, target: object = None, /) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("A worker does without pandas.", name=name)


def start(modules: list[str], memory_mb: float | None) -> None:
    """Yield to the API process, size the thread pools, and import ahead of the first task."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a Python handler would wait for native code
    os.nice(10)
    with suppress(OSError):  # if Linux has to kill something for memory, let it be this
        Path("/proc/self/oom_score_adj").write_text("900")
    scratch.claim()
    heap.reuse_arrays()
    threading.Thread(target=_watch, args=[memory_mb], daemon=True).start()
    threads = cpu_count()  # unlike os.cpu_count, this heeds a container's quota
    os.environ["POLARS_MAX_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(threads)
    os.environ["OMP_NUM_THREADS"] = str(threads)
    forks.allow()
    sys.meta_path.insert(0, _WithoutPandas())
    gc.disable()  # what is imported stays for good, so no collection need ever walk it
    for module in modules:
        importlib.import_module(module)
    gc.freeze()
    gc.set_threshold(50_000)  # and the first task imports much more
    gc.enable()
    threadpool_limits(threads)


def run(call: bytes) -> Any:
    """The call comes as bytes, since the pool's own thread would die of one it can't pickle."""
    (marker := scratch.folder() / memory.BUSY).touch()
    _is_busy.set()
    try:
        task, arguments = pickle.loads(call)
        return task(*arguments)
    finally:
        _is_busy.clear()
        _has_worked.set()
        marker.unlink(missing_ok=True)


def within(cpu_seconds: float, seconds: float, task: Callable[..., T], *arguments: Any) -> T:
    """The worker ends, with a code in OVERRAN, if the task needs more CPU or more time."""
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return task(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


def _watch(memory_mb: float | None) -> None:
    """End with the parent, or on passing a memory limit."""
    parent, process = multiprocessing.parent_process(), psutil.Process()
    shared = memory.WORKERS_SHARE * memory.available_bytes()
    most = memory.own_limit(memory_mb)
    at_rest = 0
    while parent and not wait([parent.sentinel], 0.05):
        own = memory.held_by(process)
        if not _is_busy.is_set():
            at_rest = own
            continue
        if own > most:  # what earlier tasks left behind is no fault of this one
            os._exit(CROWDED_OUT if _has_worked.is_set() and at_rest > most / 2 else OUT_OF_MEMORY)
        rivals = list(memory.held_by_rivals())
        if own + sum(rivals) > max(shared, most) and own >= max(rivals):
            os._exit(CROWDED_OUT)
    scratch.release()
    os._exit(1)
