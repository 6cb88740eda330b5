"""Reports and plots of a version never change, so each is made once and kept, within a bound."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from weakref import WeakValueDictionary

from app.scoring.reports import Rendered

_ENTRY_BYTES = 1000


class Kept:
    def __init__(self, capacity: float) -> None:
        self._room = self._capacity = capacity
        self._entries: OrderedDict[Hashable, Rendered] = OrderedDict()
        self._makers: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    async def get(self, key: Hashable, make: Callable[[], Awaitable[Rendered]]) -> Rendered:
        """Of several who ask at once, one makes it. If that one leaves, the next takes over."""
        async with self._makers.setdefault(key, asyncio.Lock()):
            if made := self._entries.get(key):
                self._entries.move_to_end(key)
            elif _size(made := await make()) <= self._capacity:
                self._entries[key] = made
                self._room -= _size(made)
                while self._room < 0:
                    self._room += _size(self._entries.popitem(last=False)[1])
            return made


def _size(entry: Rendered) -> int:
    return len(entry.content) + _ENTRY_BYTES
