"""A job's progress as server-sent events."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

import msgspec
from starlette.concurrency import run_in_threadpool

from app.api.services import Services
from app.errors import NotFound
from app.jobs.progress import read_progress
from app.storage.database import SqlRow
from app.storage.schema import UNFINISHED
from app.training.progress import Progress

_POLL_SECONDS = 0.25
_HEARTBEAT_SECONDS = 5


async def job_events(
    services: Services, job: SqlRow, describe: Callable[[SqlRow], Any]
) -> AsyncIterator[bytes]:
    last_state, token, spoke_at = None, None, time.monotonic()
    sent: set[tuple[str, int]] = set()
    while not services.stopping:  # a client then reconnects, and is sent everything again
        events = []
        state = {key: job[key] for key in ("status", "stage", "progress", "attempts")}
        if state != last_state:
            events.append(_event("progress", last_state := state))
        if job["token"] != token:  # a new attempt reports from the start
            token, sent = job["token"], set()
        for name, steps in (await run_in_threadpool(_steps, services, job)).items():
            for step in steps:
                if (key := (name, step["epoch" if name == "epoch" else "number"])) not in sent:
                    sent.add(key)
                    events.append(_event(name, step))
        if job["status"] not in UNFINISHED:
            yield b"".join([*events, _event("end", describe(job))])
            return
        if events or time.monotonic() - spoke_at > _HEARTBEAT_SECONDS:
            yield b"".join(events) or b": still running\n\n"
            spoke_at = time.monotonic()
        job = await services.job(job["id"], _POLL_SECONDS)


def _steps(services: Services, job: SqlRow) -> dict[str, list[Any]]:
    storage = services.storage
    if job["result"]:
        with suppress(NotFound):
            record = storage.models.get(job["result"]["model"])
            trials = record["card"].get("search", {}).get("trials", [])
            return {"trial": trials, "epoch": storage.models.report(record)["history"]}
    progress = read_progress(storage.store, job["token"]) if job["token"] else Progress()
    return {"trial": progress.trials, "epoch": progress.epochs}


def _event(name: str, data: Any) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (name.encode(), msgspec.json.encode(data))
