"""Waiting for jobs. However many wait, the database is asked a few times a second."""

import asyncio
from contextlib import suppress

from app.api import threads
from app.errors import Unavailable
from app.storage.jobs import Jobs

_POLL_SECONDS = 0.25


class JobWaits:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._waits: dict[asyncio.Event, str] = {}
        self._woken, self._is_stopping = asyncio.Event(), False
        self._poller = asyncio.create_task(self._poll())

    async def wait(self, id: str, seconds: float) -> None:
        """Until the job has ended, the time is up, or the server or its database stops."""
        self._waits[ended := asyncio.Event()] = id
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(0 if self._is_stopping else seconds):
                    await ended.wait()
        finally:
            del self._waits[ended]

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._is_stopping = True
        self._poller.cancel()
        for ended in self._waits:
            ended.set()

    async def _poll(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._woken.wait()
            self._woken.clear()
            waits, unfinished = dict(self._waits), set[str]()
            with suppress(Unavailable):
                unfinished = await threads.reading(self._jobs.unfinished) if waits else set()
            for ended, id in waits.items():
                if id not in unfinished:
                    ended.set()
