"""A fit's passes as tasks on stock Dask workers. Dask schedules them, and repeats the lost ones."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import distributed
from distributed.comm.core import CommClosedError

from app.errors import FitserveError, as_fitserve_error
from app.jobs.engine import WorkerLost
from app.partitions.spread import Pass, Spread, cluster

T = TypeVar("T")
R = TypeVar("R")
_TASKS_FOR_A_THREAD = 8
"""Sent ahead. More would only leave their results waiting on the workers."""


@dataclass(frozen=True)
class Cluster:
    address: str
    security: Any
    signal: Path
    """A file that tells the task's supervisor to give its thread up to the passes."""

    def lend(self, task: Callable[..., T], *arguments: Any) -> T:
        cluster.set(self._connected)
        return task(*arguments)

    @contextmanager
    def _connected(self) -> Iterator[Spread]:
        self.signal.touch()
        try:
            with distributed.Client(
                self.address, security=self.security, set_as_default=False
            ) as client:
                yield _OnDask(client)
        except (
            distributed.KilledWorker,
            distributed.CancelledError,
            CommClosedError,
        ):
            raise WorkerLost(detail="the Dask cluster lost a part of its work") from None


@dataclass
class _OnDask:
    client: Any

    def map(self, task: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """Two batches are under way at a time, so no worker waits for the next."""
        size = _TASKS_FOR_A_THREAD * max(sum(self.client.nthreads().values()), 1)
        batches = (self._submit(task, items[at : at + size]) for at in range(0, len(items), size))
        current = next(batches)
        while current:
            following = next(batches, [])
            current.reverse()
            while current:  # one at a time, since a Hessian can be large
                if isinstance(result := current.pop().result(), FitserveError):
                    raise result
                yield result
            current = following

    def loaded(self, load: Callable[[T], Iterable[Any]], items: Sequence[T]) -> Pass:
        """They stay on the workers, in memory or spilled, and each pass goes to them."""
        futures = self._submit(partial(_listed, load), items)
        return lambda term: self.map(term, futures)

    def _submit(self, task: Callable[[T], Any], items: Sequence[T]) -> list[Any]:
        keys = [f"partition-{uuid.uuid4().hex}" for _ in items]
        wrapped = [x if isinstance(x, distributed.Future) else _Whole(x) for x in items]
        return list(self.client.map(_Guarded(task), wrapped, key=keys))


def _listed(load: Callable[[T], Iterable[R]], item: T) -> list[R]:
    return list(load(item))


@dataclass
class _Guarded:
    task: Callable[[Any], Any]

    def __call__(self, item: Any) -> Any:
        """A failure is returned, since Dask would log its text, which may quote a row."""
        try:
            item = item.value if isinstance(item, _Whole) else item
            return item if isinstance(item, FitserveError) else self.task(item)
        except Exception as error:
            return as_fitserve_error(error)


class _Whole:
    """Keeps Dask from looking into an item for tasks of its own."""

    def __init__(self, value: Any) -> None:
        self.value = value
