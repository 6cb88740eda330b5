"""Where tasks run. An engine only runs them; the job's row is the record."""

import math
import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, InvalidStateError, wait
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from pebble import ProcessExpired, ProcessPool

from app.errors import FitserveError, Invalid
from app.jobs import worker
from app.settings import Settings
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


class Worker:
    """One spawned process. It starts when it is needed, and ends once it has long been idle."""

    def __init__(self, memory_mb: float | None, idle_seconds: float = math.inf) -> None:
        self._memory_mb, self._idle_seconds = memory_mb, idle_seconds
        self._modules: list[str] = []
        self._pool: ProcessPool | None = None
        self._latest: Future[Any] | None = None
        self._rest: threading.Timer | None = None
        self._lock = threading.RLock()

    @property
    def is_free(self) -> bool:
        return not (latest := self._latest) or latest.done()

    def stand_by(self, modules: list[str]) -> None:
        """Keep a process waiting that has imported these."""
        self._modules = modules
        self._started()

    def submit(self, seconds: float, task: Callable[..., T], *arguments: Any) -> Future[T]:
        call = pickle.dumps((task, arguments))
        with self._lock:
            pool = self._started()
            self._latest = pool.schedule(worker.run, [call], timeout=seconds)
            threading.Thread(
                target=_end_if_stranded, args=[pool, self._latest], daemon=True
            ).start()
            self._look_later()
            return self._latest

    def close(self) -> None:
        with self._lock:
            if self._rest:
                self._rest.cancel()
            self._latest = self._rest = None
            if self._pool is not None:
                self._pool.stop()  # type: ignore[no-untyped-call]
                self._pool.join()
                self._pool = None
                scratch.sweep()

    def _started(self) -> ProcessPool:
        if self._pool is None or not self._pool.active:  # killing an idle worker breaks a pool
            self.close()
            for name, value in worker.BRIEF_SPINNING.items():
                os.environ.setdefault(name, value)
            self._pool = ProcessPool(
                1,
                initializer=worker.start,
                initargs=[self._modules, self._memory_mb],
                context=multiprocessing.get_context("spawn"),
            )
            _ = self._pool.active  # starts the process
        return self._pool

    def _look_later(self, finished: Future[Any] | None = None) -> None:
        if not self._rest and self._idle_seconds < math.inf:
            self._rest = threading.Timer(self._idle_seconds / 2, self._end_if_idle, [finished])
            self._rest.daemon = True
            self._rest.start()

    def _end_if_idle(self, finished: Future[Any] | None) -> None:
        """`finished` is the latest task, if it had ended at the last look."""
        with self._lock:
            self._rest = None
            if self._latest and self._latest is finished:
                self.close()
                if self._modules:
                    self._started()
            elif self._latest:
                self._look_later(self._latest if self._latest.done() else None)


def _end_if_stranded(pool: ProcessPool, task: Future[Any]) -> None:
    """Pebble forgets a task that reaches it just as an idle worker's death breaks the pool."""
    if wait([task], 1).not_done and not pool.active:
        with suppress(InvalidStateError):
            task.set_exception(BrokenExecutor())


class LocalEngine:
    """Workers on this machine. One stands by, and the others start when jobs overlap."""

    spreads_trials = False  # one fit already uses this machine's cores

    def __init__(self, settings: Settings, modules: list[str]) -> None:
        self.slots = settings.job_workers
        self._workers = [
            Worker(settings.job_memory_mb, settings.worker_idle_seconds) for _ in range(self.slots)
        ]
        self._workers[0].stand_by(modules)
        self._lock = threading.Lock()

    def submit(self, seconds: float, task: Callable[..., T], *arguments: Any) -> Future[T]:
        with self._lock:
            return next(x for x in self._workers if x.is_free).submit(seconds, task, *arguments)

    def close(self) -> None:
        for each in self._workers:
            each.close()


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
