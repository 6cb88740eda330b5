"""What the routes work with, started and stopped together."""

import asyncio
import gc
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool
from threadpoolctl import threadpool_limits

from app.errors import Unavailable
from app.jobs.engine import Engine, LocalEngine, WorkerLost, explained
from app.jobs.runner import Runner
from app.jobs.tasks import TRAINING_MODULES
from app.monitoring import PREDICTED_ROWS
from app.results.jobs import UNFINISHED
from app.serving.cache import ModelCache
from app.serving.codec import Served
from app.serving.predictor import Predictor
from app.settings import MB, Settings
from app.storage.database import SqlRow
from app.storage.storage import Storage

T = TypeVar("T")
_FILE_WORKERS = 2
_JOB_POLL_SECONDS = 0.25


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.storage = Storage(settings)
        self.cache = ModelCache(self.storage.models, settings.cache_mb * MB)
        self._loop = asyncio.get_running_loop()
        self._job_ended = asyncio.Event()
        self._file_engine = LocalEngine(_FILE_WORKERS, [], settings.job_memory_mb)
        self.engine = _job_engine(settings)
        self.runner = Runner(self.storage, self.engine, settings, self._on_job_end)
        self.stopping = False
        gc.freeze()  # else each full collection walks all that was imported, and stalls callers
        gc.set_threshold(20_000)  # a batch's rows would set off several collections
        threadpool_limits(1)  # predictions are small, and the cores belong to the workers

    def begin_stopping(self) -> None:
        """Hand jobs back, and let the requests that wait for one reply now."""
        self.stopping = True
        self.runner.stop()

    def close(self) -> None:
        self.runner.close()
        self._file_engine.close()
        self.cache.close()
        self.storage.close()

    async def predictor(self, ref: str) -> Predictor:
        return self.cache.peek(ref) or await run_in_threadpool(self.cache.get, ref)

    def counted(self, served: Served[T]) -> T:
        """The reply. Every route that predicts passes through here."""
        PREDICTED_ROWS.inc(served.rows)
        return served.reply

    async def in_worker(self, task: Callable[..., T], *arguments: Any) -> T:
        """Run short work in a pool of its own, so that it never waits behind a fit."""
        seconds = self.settings.job_timeout_seconds
        future = await run_in_threadpool(self._file_engine.submit, seconds, task, *arguments)
        try:
            return await asyncio.wrap_future(future)
        except Exception as error:
            if isinstance(failure := explained(error), WorkerLost):
                detail = f"The request failed because {failure.detail}. Try again."
                raise Unavailable(failure.code, detail) from None
            raise failure from failure.__cause__

    async def job(self, id: str, wait: float = 0) -> SqlRow:
        """The job, once it has ended or `wait` seconds have passed."""
        deadline = self._loop.time() + wait
        while True:
            ended = self._job_ended
            job = await run_in_threadpool(self.storage.jobs.get, id)
            if job["status"] not in UNFINISHED:
                # Whoever learns of a new version can use it at once.
                await run_in_threadpool(self.cache.refresh)
                return job
            if (left := deadline - self._loop.time()) <= 0 or self.stopping:
                return job
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), min(left, _JOB_POLL_SECONDS))

    def _on_job_end(self) -> None:
        ended, self._job_ended = self._job_ended, asyncio.Event()
        self._loop.call_soon_threadsafe(ended.set)


def _job_engine(settings: Settings) -> Engine:
    if settings.dask_scheduler:
        from app.jobs.cluster import DaskEngine

        return DaskEngine(settings.dask_scheduler, settings.job_memory_mb)
    engine = LocalEngine(settings.job_workers, TRAINING_MODULES, settings.job_memory_mb)
    engine.warm_up()
    return engine


async def _services(request: Request) -> Services:
    services: Services = request.state.services
    return services


AppServices = Annotated[Services, Depends(_services)]
