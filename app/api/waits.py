"""Waiting for jobs. However many wait, the database is asked a few times a second."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from app.api import threads
from app.errors import Unavailable
from app.storage.database import SqlRow
from app.storage.jobs import Jobs

_POLL_SECONDS = 0.25


@dataclass(eq=False)
class _Wait:
    id: str
    is_for_one_poll: bool = False
    job: SqlRow | None = None
    over: asyncio.Event = field(default_factory=asyncio.Event)


class JobWaits:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._waits: set[_Wait] = set()
        self._woken, self._is_stopping = asyncio.Event(), False
        self._poller = asyncio.create_task(self._poll())

    async def wait(self, id: str, seconds: float) -> None:
        """Until the job has ended, the time is up, or the server or its database stops."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._until_over(_Wait(id))

    async def next_state(self, id: str) -> SqlRow | None:
        """As the next poll finds it. None where a `wait` would end."""
        await self._until_over(wait := _Wait(id, is_for_one_poll=True))
        return wait.job

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._is_stopping = True
        self._poller.cancel()
        for wait in self._waits:
            wait.over.set()

    async def _until_over(self, wait: _Wait) -> None:
        self._waits.add(wait)
        try:
            if not self._is_stopping:
                await wait.over.wait()
        finally:
            self._waits.remove(wait)

    async def _poll(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._woken.wait()
            self._woken.clear()
            waits, unfinished = list(self._waits), dict[str, SqlRow]()
            with suppress(Unavailable):
                unfinished = await threads.reading(self._jobs.unfinished) if waits else {}
            for wait in waits:
                wait.job = unfinished.get(wait.id)
                if wait.is_for_one_poll or not wait.job:
                    wait.over.set()
