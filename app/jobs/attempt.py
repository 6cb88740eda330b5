"""One attempt at a job: start its task, keep the lease, record the outcome."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from app.errors import NotFound, Unavailable, as_fitserve_error
from app.jobs import tasks
from app.jobs.engine import Engine, WorkerLost, explained
from app.model.arrays import Label
from app.settings import Settings
from app.storage.database import Record
from app.storage.storage import Storage
from app.tables.options import ReadOptions
from app.training.spec import TrainSpec

log = logging.getLogger(__name__)
_HEARTBEAT_SECONDS = 0.4


class _Interrupted(Exception):
    """The job was cancelled or taken over, or the server is stopping."""


@dataclass
class Attempt:
    job: Record
    storage: Storage
    engine: Engine
    settings: Settings
    stopping: threading.Event

    def run(self) -> None:
        record = self._outcome()
        while True:
            try:
                record()
                self.storage.models.discard_files(self.job["token"])
                return
            except Unavailable:
                if self.stopping.wait(1):  # the lease will run out, and another server takes over
                    return

    def _outcome(self) -> Callable[[], None]:
        """Do the work, and return the change to the job's row."""
        jobs, job = self.storage.jobs, self.job
        try:
            (result,) = self._gather(tasks.train_model, [(self._order(),)])
            return partial(jobs.succeed, job, *result)
        except (_Interrupted, Unavailable):
            return partial(jobs.hand_back, job)
        except WorkerLost as error:
            log.warning("Job %s, attempt %s: %s", job["id"], job["attempts"], error)
            return partial(jobs.retry, job, error.detail)
        except Exception as error:
            return partial(jobs.fail, job, as_fitserve_error(error).problem())

    def _order(self) -> tasks.Order:
        dataset = self.storage.datasets.get(self.job["dataset_id"])
        options = ReadOptions.parse(dataset["options"])
        data = tasks.Data(self.storage.store, dataset["id"], options, self.settings.limits)
        spec = TrainSpec.parse(self.job["spec"])
        return tasks.Order(self.job["token"], data, spec, self._previous_positive())

    def _previous_positive(self) -> Label | None:
        with suppress(NotFound):
            label: Label | None = self.storage.models.get(self.job["name"])["card"][
                "positive_class"
            ]
            return label
        return None

    def _gather(self, task: Callable[..., Any], calls: list[tuple[Any, ...]]) -> list[Any]:
        seconds = self.settings.job_timeout_seconds
        futures: list[Future[Any]] = [self.engine.submit(seconds, task, *call) for call in calls]
        try:
            while True:
                done, pending = wait(futures, _HEARTBEAT_SECONDS, "FIRST_EXCEPTION")
                for future in done:
                    if error := future.exception():
                        raise explained(error)
                if not pending:
                    return [future.result() for future in futures]
                if self.stopping.is_set() or not self._still_ours():
                    raise _Interrupted
        finally:
            for future in futures:
                future.cancel()

    def _still_ours(self) -> bool:
        progress = tasks.read_progress(self.storage.store, self.job["token"])
        try:
            return self.storage.jobs.heartbeat(self.job, progress.stage, progress.share)
        except Unavailable:
            return True  # work on: the token decides later whether the result counts
