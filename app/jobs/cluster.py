"""Runs tasks on stock Dask workers. Imported only when a scheduler is set."""

import logging
import multiprocessing.util
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import distributed

from app.errors import FitserveError, as_fitserve_error
from app.jobs.dask_spread import Cluster
from app.jobs.engine import T, Worker, WorkerLost, explained

log = logging.getLogger(__name__)
_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 10
_idle_children: deque[Worker] = deque()


class DaskEngine:
    """Keeps a connection to the scheduler, whenever there is one. Without it, jobs stay queued."""

    spreads_trials = True

    def __init__(self, address: str, memory_mb: float | None) -> None:
        self.slots = 0
        self._address, self._memory_mb = address, memory_mb
        self._client: Any = None
        self._closed = threading.Event()
        self._keeper = threading.Thread(target=self._stay_connected, name="dask", daemon=True)
        self._keeper.start()

    def submit(self, seconds: float, task: Callable[..., T], *arguments: Any) -> Future[T]:
        future: Future[T] = Future()
        key = f"{task.__name__}-{uuid.uuid4().hex}"
        call = _Call(key, seconds, self._memory_mb, task, arguments)
        threading.Thread(target=self._follow, args=[call, future], daemon=True).start()
        return future

    def close(self) -> None:
        self._closed.set()
        self._keeper.join(_PATIENCE_SECONDS)

    def _stay_connected(self) -> None:
        while not self._closed.is_set():
            try:
                with distributed.Client(self._address, timeout=3, set_as_default=False) as client:
                    self._client = client
                    while client.status == "running" and not self._closed.is_set():
                        threads = client.nthreads(callback_timeout=_PATIENCE_SECONDS)
                        self.slots = sum(threads.values())
                        self._closed.wait(0.5)
            except Exception as error:
                log.warning("The Dask scheduler isn't answering (%s)", type(error).__name__)
            self._client, self.slots = None, 0
            self._closed.wait(1)

    def _follow(self, call: "_Call", future: Future[Any]) -> None:
        try:
            outcome = self._run(call, future)
        except BaseException:  # Dask reports a lost scheduler in many ways
            outcome = WorkerLost(detail="the Dask cluster lost it")
            if not future.cancelled():  # until it answers again, or a job would use up its attempts
                self.slots = 0
        with suppress(InvalidStateError):  # cancelled meanwhile
            if isinstance(outcome, FitserveError):
                future.set_exception(outcome)
            else:
                future.set_result(outcome)

    def _run(self, call: "_Call", future: Future[Any]) -> Any:
        client = self._client
        woken = threading.Event()
        remote = client.submit(_supervise, call, key=call.key)
        try:
            remote.add_done_callback(lambda _: woken.set())
            while not woken.wait(_POLL_SECONDS):
                if future.cancelled() or self._client is not client:
                    raise ConnectionError
            return remote.result(timeout=6 * _PATIENCE_SECONDS)
        finally:
            remote.release()
            with suppress(Exception):
                client.sync(client.scheduler.event_clear, name=call.key, callback_timeout=1)


class _Call(NamedTuple):
    key: str
    seconds: float
    memory_mb: float | None
    task: Callable[..., Any]
    arguments: tuple[Any, ...]


def _supervise(call: _Call) -> Any:
    """On a Dask worker: run the task in a warm child, which can be killed as a thread can't.

    A failure is returned and not raised, since Dask would log its text, which may quote a row.
    """
    worker = distributed.get_worker()
    started = distributed.Event(call.key)
    if started.is_set():  # Dask reruns a dead worker's task, but attempts are ours to count
        return WorkerLost(detail="its Dask worker died")
    started.set()
    with _child(call.memory_mb) as child, TemporaryDirectory() as folder:
        cluster = Cluster(worker.scheduler.address, worker.security, Path(folder, "leading"))
        future = child.submit(call.seconds, cluster.lend, call.task, *call.arguments)
        while wait([future], _POLL_SECONDS).not_done:
            state = getattr(worker.state.tasks.get(call.key), "state", None)
            if state not in ("executing", "long-running") or worker.status.name.startswith("clos"):
                future.cancel()
                return WorkerLost(detail="its Dask worker stopped")
            if cluster.signal.exists():  # else jobs could hold all the threads that they wait for
                cluster.signal.unlink()
                distributed.secede()
    error = future.exception()
    return as_fitserve_error(explained(error)) if error else future.result()


@contextmanager
def _child(memory_mb: float | None) -> Iterator[Worker]:
    try:
        child = _idle_children.pop()
    except IndexError:
        multiprocessing.current_process().daemon = False  # a nanny's daemon may have no children
        child = Worker(memory_mb)
        # A process waits for its children before it exits, and an idle one would never end.
        multiprocessing.util.Finalize(None, child.close, exitpriority=10)
    try:
        yield child
    finally:
        _idle_children.append(child)
