"""What the routes work with, started and stopped together."""

import asyncio
import gc
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

import anyio
from fastapi import Depends, Request
from threadpoolctl import threadpool_limits

from app import heap
from app.api import threads
from app.api.kept import Kept
from app.api.lockstep import Lockstep
from app.api.waits import JobWaits
from app.api.workers import Workers
from app.errors import FitserveError
from app.evaluation.drift import drift_of, reference_of
from app.jobs.engine import Engine, LocalEngine
from app.jobs.runner import Runner
from app.jobs.tasks import STANDBY_MODULES
from app.results.jobs import UNFINISHED
from app.results.life import Drift
from app.scoring.reports import Version
from app.serving.cache import ModelCache
from app.serving.predictor import Predictor
from app.serving.recorder import Recorder
from app.serving.traffic import Traffic
from app.settings import MB, Settings
from app.storage import scratch
from app.storage.database import SqlRow
from app.storage.models import card_of, ref_of
from app.storage.storage import Storage
from app.storage.traffic import Window

T = TypeVar("T")


class Services:
    def __init__(self, settings: Settings) -> None:
        heap.keep_small()
        self.settings = settings
        self.storage = Storage(settings)
        scratch.claim()
        self.cache = ModelCache(self.storage.models, settings.cache_mb * MB)
        self.recorder = Recorder(self.storage.traffic)
        self.kept = Kept(settings.report_cache_mb * MB)
        self.lockstep = Lockstep()
        self.workers = Workers(settings)
        self._loop = asyncio.get_running_loop()
        self.waits = JobWaits(self.storage.jobs)
        self.engine = _job_engine(settings)
        self.runner = Runner(self.storage, self.engine, settings, self._on_job_end)
        self.stopping = False
        gc.freeze()  # else each full collection walks all that was imported, and stalls callers
        gc.set_threshold(20_000)  # a batch's rows would set off several collections
        threadpool_limits(1)  # predictions are small, and the cores belong to the workers
        sys.setswitchinterval(0.0005)  # how long /predict can wait for a thread, at each turn
        anyio.to_thread.current_default_thread_limiter().total_tokens = threads.READERS

    def begin_stopping(self) -> None:
        """Hand jobs back, and let the requests that wait for one reply now."""
        self.stopping = True
        self.runner.stop()
        self.waits.stop()

    def close(self) -> None:
        self.begin_stopping()
        self.recorder.close()
        self.runner.close()
        self.workers.close()
        self.cache.close()
        self.storage.close()
        scratch.release()

    async def predictor(self, ref: str) -> Predictor:
        return self.cache.peek(ref) or await threads.loading(self.cache.get, ref)

    async def change(
        self, write: Callable[..., T], *arguments: Any, on: threads.Threads = threads.writing
    ) -> T:
        """Change the catalogue. This process's next prediction already follows it."""
        result = await on(write, *arguments)
        await threads.loading(self.cache.refresh)
        return result

    async def record(self, traffic: Traffic) -> int:
        """A worker's predictions. Returns how many answers couldn't be kept."""
        await threads.spooling(self.recorder.add_counts, traffic.ref, traffic.rows, traffic.counts)
        if not traffic.answers.stat().st_size:
            return 0
        return await threads.keeping(self.recorder.store_answers, traffic.answers)

    async def catch_up(self) -> None:
        """Give the database a moment to take the answers that wait for it."""
        for _ in range(50):
            if not self.recorder.is_behind:
                return
            await asyncio.sleep(0.02)

    def drift(self, predictor: Predictor, window: Window) -> Drift:
        """It blocks."""
        size = reference_of(predictor.ref, predictor.model).size
        self.recorder.flush()
        counts = self.storage.traffic.counts(predictor.ref, size, window)
        drift = drift_of(predictor.ref, predictor.model, counts)
        drift["since"], drift["until"] = (datetime.fromtimestamp(each, UTC) for each in window)
        return drift

    def version(self, record: SqlRow) -> Version:
        digests = record["model_sha256"], record["report_sha256"]
        return Version(
            self.storage.store, ref_of(record), card_of(record), record["token"], *digests
        )

    async def on_version(
        self, record: SqlRow, task: Callable[..., T], *arguments: Any, work: float = 0
    ) -> T:
        """Run `task(version, *arguments)` in a worker. `work` is that beside the report's."""
        version, card = self.version(record), card_of(record)
        scored_rows = card["rows"]["test"] or card["rows"]["train"]
        work += scored_rows * len(card["classes"] or [None])
        try:
            return await self.workers.run(work, task, version, *arguments)
        except FitserveError as error:
            if error.code == "damaged_model":  # a 404, if its files went because it did
                await threads.reading(self.storage.models.get, version.ref)
            raise

    async def job(self, id: str, wait: float = 0) -> SqlRow:
        """The job, once it has ended or `wait` seconds have passed."""
        job = await threads.reading(self.storage.jobs.get, id)
        if wait and job["status"] in UNFINISHED:
            await self.waits.wait(id, wait)
            job = await threads.reading(self.storage.jobs.get, id)
        # Whoever learns of a new version can use it at once.
        if job["result"] and await threads.reading(self.cache.is_stale):
            await threads.loading(self.cache.refresh)
        return job

    def _on_job_end(self) -> None:
        self._loop.call_soon_threadsafe(self.waits.wake)


def _job_engine(settings: Settings) -> Engine:
    if settings.dask_scheduler:
        from app.jobs.cluster import DaskEngine

        return DaskEngine(settings.dask_scheduler, settings.job_memory_mb)
    return LocalEngine(settings, STANDBY_MODULES)


async def _services(request: Request) -> Services:
    services: Services = request.state.services
    return services


AppServices = Annotated[Services, Depends(_services)]
