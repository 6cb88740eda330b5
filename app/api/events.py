"""A job's progress as server-sent events."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

import msgspec
from starlette.concurrency import run_in_threadpool

from app.api.services import Services
from app.errors import NotFound
from app.jobs.tasks import read_progress
from app.learners.base import Epoch
from app.storage.database import Record
from app.storage.schema import UNFINISHED

_POLL_SECONDS = 0.25
_HEARTBEAT_SECONDS = 5


async def job_events(
    services: Services, job: Record, describe: Callable[[Record], Any]
) -> AsyncIterator[bytes]:
    last_state, token, sent, spoke_at = None, None, 0, time.monotonic()
    while True:
        events = []
        state = {key: job[key] for key in ("status", "stage", "progress", "attempts")}
        if state != last_state:
            events.append(_event("progress", last_state := state))
        if job["token"] != token:  # a new attempt draws its curve from the start
            token, sent = job["token"], 0
        epochs = (await run_in_threadpool(_epochs, services, job))[sent:]
        events += [_event("epoch", epoch) for epoch in epochs]
        sent += len(epochs)
        if job["status"] not in UNFINISHED:
            yield b"".join([*events, _event("end", describe(job))])
            return
        if events or time.monotonic() - spoke_at > _HEARTBEAT_SECONDS:
            yield b"".join(events) or b": still running\n\n"
            spoke_at = time.monotonic()
        job = await services.job(job["id"], _POLL_SECONDS)


def _epochs(services: Services, job: Record) -> list[Epoch]:
    storage = services.storage
    if job["result"]:
        with suppress(NotFound):
            return list(
                storage.models.report(storage.models.get(job["result"]["model"]))["history"]
            )
    return read_progress(storage.store, job["token"]).epochs if job["token"] else []


def _event(name: str, data: Any) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (name.encode(), msgspec.json.encode(data))
