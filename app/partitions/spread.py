"""Where the tasks of a pass run: in this process, unless it has been given a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from app.threads import in_order

T = TypeVar("T")
R = TypeVar("R")
Pass = Callable[[Callable[[Any], Any]], Iterator[Any]]
"""Gives a function's result for each of some loaded items, in their order."""


class Spread(Protocol):
    """Tasks and items must be picklable, and a task may be run twice."""

    def map(self, task: Callable[[T], R], items: Sequence[T]) -> Iterator[R]: ...

    def loaded(self, load: Callable[[T], Iterable[Any]], items: Sequence[T]) -> Pass:
        """For several passes over the same loaded items, which it may keep between them."""


@dataclass
class Local:
    at_once: int

    def map(self, task: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        return in_order(task, items, self.at_once)

    def loaded(self, load: Callable[[T], Iterable[Any]], items: Sequence[T]) -> Pass:
        return lambda term: self.map(lambda item: term(load(item)), items)


cluster: ContextVar[Callable[[], AbstractContextManager[Spread]] | None] = ContextVar(
    "cluster", default=None
)


def spread(at_once: int) -> AbstractContextManager[Spread]:
    connect = cluster.get()
    return connect() if connect else nullcontext(Local(at_once))
