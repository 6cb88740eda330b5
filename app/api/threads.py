"""Blocking calls. Each kind has threads of its own, so a slow kind holds up no other.

A call in one of these never waits for another, or for a worker: the route awaits each in turn.
Its caller's leaving takes effect only once it has returned.
"""

import asyncio
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

import anyio

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
READERS = 4
"""More would only take turns at the interpreter, and /predict would wait for each."""
_TIDY_SECONDS = 1
_tidying: set[asyncio.Task[None]] = set()


class Threads:
    def __init__(self, count: int | None, may_abandon: bool = False) -> None:
        self.limiter = anyio.CapacityLimiter(count) if count else None
        self._may_abandon = may_abandon

    async def __call__(self, call: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        return await anyio.to_thread.run_sync(
            call, *arguments, abandon_on_cancel=self._may_abandon, limiter=self.limiter
        )


reading = Threads(None)
"""Reads of the database. The framework runs every plain `def` route here too."""
writing = Threads(4)
"""Writes to the database that need no store."""
scanning = Threads(2)
"""Long reads and writes of counts, answers and outcomes."""
keeping = Threads(2)
"""The answers of large requests, into the database."""
storing = Threads(8)
"""Any use of the store."""
loading = Threads(4)
"""Models, into the cache."""
spooling = Threads(4)
"""Bodies and replies, to and from the disk."""
handing_over = Threads(4)
"""Tasks, to workers."""
scraping = Threads(2, may_abandon=True)
probing = {"database": Threads(4), "store": Threads(4)}


async def tidy(call: Callable[[*Arguments], None], *arguments: *Arguments) -> None:
    """Remove files whose rows have gone. If the store is slow, that goes on after the reply."""
    _tidying.add(task := asyncio.create_task(storing(call, *arguments)))
    task.add_done_callback(_tidying.discard)
    await asyncio.wait([task], timeout=_TIDY_SECONDS)
