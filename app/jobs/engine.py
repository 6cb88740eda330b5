"""Where tasks run. An engine only runs them; the job's row is the record."""

import multiprocessing
import pickle
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from typing import Any, Protocol, TypeVar

from pebble import ProcessExpired, ProcessPool

from app.errors import FitserveError, Invalid
from app.jobs import worker
from app.storage import scratch

T = TypeVar("T")


class WorkerLost(FitserveError):
    """The task may well succeed if it is run again."""

    def __init__(self, code: str = "worker_lost", detail: str = "its worker was lost") -> None:
        super().__init__(code, detail)


class Engine(Protocol):
    spreads_trials: bool
    """Whether a search gains from running its trials side by side."""

    @property
    def slots(self) -> int:
        """How many tasks can run at once."""

    def submit(self, seconds: float, task: Callable[..., T], *arguments: Any) -> Future[T]:
        """Cancelling the future, or the end of `seconds`, stops the task even while it runs."""

    def close(self) -> None: ...


class LocalEngine:
    """Spawned processes on this machine, which stay warm between tasks."""

    spreads_trials = False  # one fit already uses this machine's cores

    def __init__(self, slots: int, modules: list[str], memory_mb: float | None) -> None:
        self.slots, self._setup = slots, [modules, memory_mb]
        self._pool: ProcessPool | None = None
        self._lock = threading.Lock()

    def warm_up(self) -> ProcessPool:
        with self._lock:
            if self._pool is None or not self._pool.active:  # killing an idle worker breaks a pool
                self.close()
                self._pool = ProcessPool(
                    self.slots,
                    initializer=worker.start,
                    initargs=self._setup,
                    context=multiprocessing.get_context("spawn"),
                )
                _ = self._pool.active  # starts the processes
            return self._pool

    def submit(self, seconds: float, task: Callable[..., T], *arguments: Any) -> Future[T]:
        call = pickle.dumps((task, arguments))
        return self.warm_up().schedule(worker.run, [call], timeout=seconds)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.stop()  # type: ignore[no-untyped-call]
            self._pool.join()
            self._pool = None
            scratch.sweep()


def explained(error: BaseException) -> BaseException:
    """An engine's own failure as an error of ours. Any other is returned as it is."""
    if isinstance(error, TimeoutError):
        detail = "The work passed its time limit and was stopped. Ask for less, or raise"
        return Invalid("time_limit", f"{detail} FITSERVE_JOB_TIMEOUT_SECONDS.")
    if isinstance(error, MemoryError) or getattr(error, "exitcode", None) == worker.OUT_OF_MEMORY:
        detail = "The work ran out of memory. Use fewer rows, columns or levels, or give the"
        return Invalid("out_of_memory", f"{detail} server more; see FITSERVE_JOB_MEMORY_MB.")
    if getattr(error, "exitcode", None) == worker.CROWDED_OUT:
        return WorkerLost(detail="it ran out of the memory that it shared with other work")
    if isinstance(error, ProcessExpired):
        how = f"exited with code {error.exitcode}"
        if error.exitcode < 0:
            how = f"was killed by {signal.Signals(-error.exitcode).name}"
        hint = ", as happens when memory runs out" if error.exitcode == -signal.SIGKILL else ""
        return WorkerLost(detail=f"its worker {how}{hint}")
    return WorkerLost() if isinstance(error, BrokenExecutor) else error
