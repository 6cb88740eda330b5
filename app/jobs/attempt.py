"""One attempt at a job: start its tasks, keep the lease, record the outcome."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from app.errors import NotFound, Unavailable, as_fitserve_error
from app.jobs import tasks
from app.jobs.engine import Engine, WorkerLost, explained
from app.jobs.progress import merge_progress, read_progress
from app.monitoring import ATTEMPTS
from app.partitions.data import Data
from app.results.cards import Trial
from app.results.jobs import as_problem
from app.settings import Settings
from app.storage.database import SqlRow
from app.storage.datasets import file_to_train_on
from app.storage.models import card_of
from app.storage.storage import Storage
from app.training.previous import Previous
from app.training.progress import Progress
from app.training.spec import TrainSpec

log = logging.getLogger(__name__)
_HEARTBEAT_SECONDS = 0.4


class _Interrupted(Exception):
    """The job was cancelled or taken over, or the server is stopping."""


@dataclass
class Attempt:
    job: SqlRow
    storage: Storage
    engine: Engine
    settings: Settings
    stopping: threading.Event
    started: float = field(default_factory=time.monotonic)
    _progress: Progress = field(default_factory=Progress)
    _is_over: threading.Event = field(default_factory=threading.Event)

    def run(self) -> None:
        threading.Thread(target=self._keep_lease, name="lease", daemon=True).start()
        try:
            self._run()
        finally:
            self._is_over.set()

    def _keep_lease(self) -> None:
        """In a thread of its own, so that the lease depends on nothing but the database."""
        while not self._is_over.wait(_HEARTBEAT_SECONDS):
            with suppress(Unavailable):  # work on: the token decides later if the result counts
                progress = self._progress
                if not self.storage.jobs.heartbeat(self.job, progress.stage, progress.share):
                    self._is_over.set()

    def _run(self) -> None:
        outcome, record = self._outcome()
        while True:
            try:
                if outcome != "succeeded":  # first, as a full disk may be the database's too
                    with suppress(Unavailable):
                        self.storage.models.discard_files(self.job["token"])
                record()
                break
            except Unavailable:
                if self.stopping.wait(1):  # the lease will run out, and another server takes over
                    return
        ATTEMPTS.labels(outcome).inc()
        fields = {"job": self.job["id"], "attempt": self.job["attempts"], "outcome": outcome}
        log.info("attempt ended", extra={"fields": fields})
        with suppress(Unavailable):
            self.storage.models.discard_files(self.job["token"])

    def _outcome(self) -> tuple[str, Callable[[], None]]:
        """Do the work, and return the change to the job's row."""
        jobs, job = self.storage.jobs, self.job
        try:
            order = self._order()
            (result,) = self._gather(tasks.train_model, [(order, self._spread_trials(order))])
            return "succeeded", partial(jobs.succeed, job, *result)
        except _Interrupted:
            return "interrupted", partial(jobs.hand_back, job)
        except Unavailable as error:
            is_stopping = self.stopping.wait(self.settings.lease_seconds / 3)
            if error.code == "store_unavailable" and not is_stopping:  # it may refuse for good
                cause = Unavailable(error.code, f"the store refused it: {error}".rstrip("."))
                return "lost", partial(jobs.retry, job, cause)
            return "interrupted", partial(jobs.hand_back, job)
        except WorkerLost as error:
            if self.stopping.is_set():  # the signal reached the workers too
                return "interrupted", partial(jobs.hand_back, job)
            return "lost", partial(jobs.retry, job, error)
        except Exception as error:
            return "failed", partial(jobs.fail, job, as_problem(as_fitserve_error(error)))

    def _order(self) -> tasks.Order:
        job, storage = self.job, self.storage
        datasets = storage.datasets.of_job(job["id"], described=True)
        if not all(datasets):  # the job was cancelled, and they were deleted since
            raise _Interrupted
        files = tuple(file_to_train_on(dataset) for dataset in datasets if dataset)
        data, spec = Data(storage.store, files, self.settings.limits), TrainSpec.parse(job["spec"])
        if not job["base"]:
            return tasks.Order(job["token"], data, spec, self._previous(), None)
        record = storage.models.get(job["base"]["ref"])
        card = card_of(record)
        digests = record["model_sha256"], record["report_sha256"]
        base = tasks.Base(record["token"], *digests, card, job["base"]["parts"])
        kept = base if job["base"]["keeps_split"] else None
        return tasks.Order(job["token"], data, spec, Previous.of(card), kept)

    def _previous(self) -> Previous:
        try:
            return Previous.of(card_of(self.storage.models.get(self.job["name"])))
        except NotFound:
            return Previous()

    def _spread_trials(self, order: tasks.Order) -> list[Trial]:
        """Run a search's trials in one share for each worker, so each reads the table once."""
        count = len(order.spec.grid)
        shares = min(self.engine.slots, count) if self.engine.spreads_trials else 1
        if shares < 2:
            return []
        names = [f"{order.token}-{share}" for share in range(shares)]
        calls = [(order, range(i, count, shares), name) for i, name in enumerate(names)]
        merge = partial(merge_progress, self.storage.store, names, order.token)
        try:
            by_share = self._gather(tasks.run_trials, calls, meanwhile=merge)
            return [trial for trials in by_share for trial in trials]
        finally:
            for name in names:
                self.storage.store.delete("progress", name)

    def _gather(
        self,
        task: Callable[..., Any],
        calls: list[tuple[Any, ...]],
        meanwhile: Callable[[], None] = lambda: None,
    ) -> list[Any]:
        deadline = self.started + self.settings.job_timeout_seconds
        seconds = max(deadline - time.monotonic(), 0.1)
        futures: list[Future[Any]] = [self.engine.submit(seconds, task, *call) for call in calls]
        try:
            while True:
                done, pending = wait(futures, _HEARTBEAT_SECONDS / 2, "FIRST_EXCEPTION")
                for future in done:
                    if error := future.exception():
                        raise explained(error)
                if not pending:
                    return [future.result() for future in futures]
                if time.monotonic() > deadline:
                    raise explained(TimeoutError())
                if self.stopping.is_set() or self._is_over.is_set():
                    raise _Interrupted
                meanwhile()
                self._progress = read_progress(self.storage.store, self.job["token"])
        finally:
            for future in futures:
                future.cancel()
