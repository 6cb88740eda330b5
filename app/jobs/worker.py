"""The life of a worker process."""

import importlib
import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path

import psutil
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from app.settings import MB

OUT_OF_MEMORY = 77
"""The exit code of a worker that passed its memory limit."""


def start(modules: list[str], memory_mb: float | None) -> None:
    """Yield to the API process, size the thread pools, and import ahead of the first task."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a Python handler would wait for native code
    os.nice(10)
    with suppress(OSError):  # if Linux has to kill something for memory, let it be this
        Path("/proc/self/oom_score_adj").write_text("900")
    most = memory_mb * MB if memory_mb else 0.8 * psutil.virtual_memory().total
    threading.Thread(target=_watch, args=[most], daemon=True).start()
    threads = cpu_count()  # unlike os.cpu_count, this heeds a container's quota
    os.environ["POLARS_MAX_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(threads)
    for module in modules:
        importlib.import_module(module)
    threadpool_limits(threads)


def _watch(most_bytes: float) -> None:
    """End with the parent, or on passing the memory limit."""
    parent, process = multiprocessing.parent_process(), psutil.Process()
    while parent and not wait([parent.sentinel], 0.05):
        if process.memory_info().rss > most_bytes:
            os._exit(OUT_OF_MEMORY)
    os._exit(1)
