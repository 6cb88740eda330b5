"""Costly requests run in worker processes, in two lanes, so short work never waits for long."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from app.api import threads
from app.errors import QueueFull, Unavailable
from app.jobs import worker
from app.jobs.engine import Worker, WorkerLost, explained
from app.serving.cost import SHORT_WORK
from app.settings import Settings

T = TypeVar("T")
_WORKERS_IN_A_LANE = 2
_SHORT_CPU_SECONDS = 5
_SHORT_SECONDS = 15
"""For a task that waits, as on a slow store. It leaves room for a busy machine."""
_RESTART_SECONDS = 1


class Workers:
    def __init__(self, settings: Settings) -> None:
        self._short, self._long = _Lane(settings), _Lane(settings)

    async def run(self, work: float, task: Callable[..., T], *arguments: Any) -> T:
        """`work` is a guess, as `cost` gives it. The task may be stopped, or run twice."""
        try:
            if work <= SHORT_WORK:
                limits = _SHORT_CPU_SECONDS, _SHORT_SECONDS
                try:
                    return await self._short.run(worker.within, *limits, task, *arguments)
                except Exception as error:
                    if getattr(error, "exitcode", None) not in worker.OVERRAN:
                        raise
            return await self._long.run(task, *arguments)
        except Exception as error:
            if isinstance(failure := explained(error), WorkerLost):
                detail = f"The request failed because {failure.detail}. Try again."
                raise Unavailable(failure.code, detail) from None
            raise failure from failure.__cause__

    def close(self) -> None:
        for process in (*self._short.processes, *self._long.processes):
            process.close()


class _Lane:
    """A bounded queue before a few workers, each of which starts when it is first needed."""

    def __init__(self, settings: Settings) -> None:
        self._seconds, self._most = settings.job_timeout_seconds, settings.max_queued_requests
        limits = settings.job_memory_mb, settings.worker_idle_seconds
        self.processes = [Worker(*limits) for _ in range(_WORKERS_IN_A_LANE)]
        self._idle, self._turns = list(self.processes), asyncio.Semaphore(len(self.processes))
        self._admitted = 0

    async def run(self, task: Callable[..., T], *arguments: Any) -> T:
        async with self._process() as process:
            result = None
            try:
                future = await threads.handing_over(process.submit, self._seconds, task, *arguments)
                return await asyncio.shield(result := asyncio.wrap_future(future))
            except asyncio.CancelledError:
                if result:  # a task that is nearly done costs less than a new worker
                    result.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
                    await asyncio.wait([result], timeout=_RESTART_SECONDS)
                if not (result and result.done()):
                    await threads.handing_over(process.close)
                raise

    @asynccontextmanager
    async def _process(self) -> AsyncIterator[Worker]:
        if self._admitted >= self._most + len(self.processes):
            detail = f"The queue holds its limit of {self._most:,} costly requests."
            raise QueueFull("queue_full", f"{detail} Try again shortly.")
        self._admitted += 1
        try:
            async with self._turns:
                process = self._idle.pop()
                try:
                    yield process
                finally:
                    self._idle.append(process)
        finally:
            self._admitted -= 1
