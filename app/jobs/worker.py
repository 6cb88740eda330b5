"""The life of a worker process."""

import importlib
import multiprocessing
import os
import signal
import threading

from joblib import cpu_count
from threadpoolctl import threadpool_limits


def start(modules: list[str]) -> None:
    """Yield to the API process, size the thread pools, and import ahead of the first task."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a Python handler would wait for native code
    os.nice(10)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    threads = cpu_count()  # unlike os.cpu_count, this heeds a container's quota
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    for module in modules:
        importlib.import_module(module)
    threadpool_limits(threads)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
