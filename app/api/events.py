"""A job as a reply, and its progress as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from weakref import WeakValueDictionary

import msgspec
from pydantic import TypeAdapter

from app.api import threads
from app.api.services import Services
from app.errors import NotFound
from app.jobs.progress import read_progress
from app.results.cards import Trial
from app.results.jobs import UNFINISHED, Job, JobResult, JobState
from app.results.reports import Epoch
from app.storage.database import SqlRow
from app.storage.models import card_of
from app.storage.storage import Storage
from app.training.progress import Progress

_HEARTBEAT_SECONDS = 5
_JOB = TypeAdapter(Job)
_News = tuple[SqlRow, Progress]


def _state(job: SqlRow) -> JobState:
    return JobState(
        status=job["status"], stage=job["stage"], progress=job["progress"], attempts=job["attempts"]
    )


def job_reply(job: SqlRow) -> Job:
    result: JobResult = job["result"] or JobResult(model=None, summary=None, findings=[])
    return Job(
        **_state(job),
        **result,
        id=job["id"],
        name=job["name"],
        dataset_id=job["dataset_id"],
        error=job["error"],
        created_at=job["created_at"],
        started_at=job["started_at"],
        finished_at=job["finished_at"],
    )


class _Feed:
    """A job and its progress. Of all its streams, the first to need news fetches it."""

    def __init__(self, services: Services, job: SqlRow) -> None:
        self._services, self._job = services, job
        self._latest: _News | None = None
        self._turn = asyncio.Lock()

    async def after(self, seen: _News | None) -> _News:
        async with self._turn:
            if self._latest is None or self._latest is seen:
                services, job = self._services, self._job
                if seen:
                    id = job["id"]
                    job = await services.waits.next_state(id) or await services.job(id)
                self._latest = job, await threads.storing(_progress, services.storage, job)
            return self._latest


_feeds: WeakValueDictionary[str, _Feed] = WeakValueDictionary()


async def job_events(services: Services, job: SqlRow) -> AsyncIterator[bytes]:
    feed = _feeds.setdefault(job["id"], _Feed(services, job))
    last_state = token = news = None
    spoke_at = time.monotonic()
    sent: set[tuple[str, int]] = set()
    while not services.stopping:  # a client then reconnects, and is sent everything again
        job, progress = news = await feed.after(news)
        events = []
        if (state := _state(job)) != last_state:
            events.append(_event("progress", state))
            last_state = state
        if job["token"] != token:  # a new attempt reports from the start
            token = job["token"]
            sent.clear()
        steps: dict[tuple[str, int], Trial | Epoch] = {
            **{("trial", trial["number"]): trial for trial in progress.trials},
            **{("epoch", epoch["epoch"]): epoch for epoch in progress.epochs},
        }
        events += [_event(key[0], step) for key, step in steps.items() if key not in sent]
        sent.update(steps)
        if job["status"] not in UNFINISHED:
            reply = _JOB.dump_python(_JOB.validate_python(job_reply(job)), mode="json")
            yield b"".join([*events, _event("end", reply)])
            return
        if events or time.monotonic() - spoke_at > _HEARTBEAT_SECONDS:
            yield b"".join(events) or b": still running\n\n"
            spoke_at = time.monotonic()


def _progress(storage: Storage, job: SqlRow) -> Progress:
    if job["result"]:
        with suppress(NotFound):
            record = storage.models.get(job["result"]["model"])
            search = card_of(record).get("search")
            epochs = storage.models.report(record)["history"]
            return Progress(epochs=epochs, trials=search["trials"] if search else [])
    return read_progress(storage.store, job["token"]) if job["token"] else Progress()


def _event(name: str, data: object) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (name.encode(), msgspec.json.encode(data))
