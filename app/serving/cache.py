"""Refs to loaded models. A hit costs a dict lookup; a thread keeps the refs up to date."""

import logging
import threading
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from app.errors import FitserveError, Unavailable
from app.model.model import Model
from app.monitoring import CACHE_BYTES, CACHE_HITS, CACHE_MISSES, CACHE_MODELS
from app.serving.cost import INLINE_CELLS
from app.serving.predictor import Predictor
from app.storage.database import SqlRow
from app.storage.files import unpickled
from app.storage.models import Models, ref_of

log = logging.getLogger(__name__)
_POLL_SECONDS = 0.5
_MOST_REFS = 1000


@dataclass
class _Entry:
    predictor: Predictor
    size: int
    last_use: int


class ModelCache:
    def __init__(self, models: Models, capacity: float) -> None:
        self._models, self._capacity = models, capacity
        self._entries: dict[str, _Entry] = {}
        self._clock = count()
        self._changes, self._is_behind = models.changes(), False
        self._lock = threading.Lock()  # held to change the entries, never to read them
        self._closed = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="model cache", daemon=True)
        self._watcher.start()

    def peek(self, ref: str) -> Predictor | None:
        """Never blocks."""
        if entry := self._entries.get(ref):
            entry.last_use = next(self._clock)
            CACHE_HITS.inc()
            return entry.predictor
        return None

    def get(self, ref: str) -> Predictor:
        if predictor := self.peek(ref):
            return predictor
        CACHE_MISSES.inc()
        changes = self._changes
        record = self._models.get(ref)
        with self._lock:
            entry = self._current(ref, record)
            if changes == self._changes:  # else a refresh has passed, and `record` may be stale
                self._keep(self._entries | {entry.predictor.ref: entry, ref: entry})
            return entry.predictor

    def refresh(self) -> None:
        """Follow the catalogue's changes. A new model is loaded before the old one is dropped."""
        with suppress(Unavailable):  # loaded models keep answering
            if self.is_stale():  # else the lock isn't worth waiting for
                with self._lock:
                    if (changes := self._models.changes()) != self._changes or self._is_behind:
                        self._follow(changes)

    def is_stale(self) -> bool:
        return self._is_behind or self._models.changes() != self._changes

    def _follow(self, changes: int) -> None:
        fresh, is_behind, meanings = {}, False, self._models.meanings(self._entries)
        for ref, old in self._entries.items():
            if meanings.get(ref) == old.predictor.ref:
                fresh[ref] = old
                continue
            try:
                fresh[ref] = self._current(ref, self._models.get(ref))
                fresh[ref].last_use = max(fresh[ref].last_use, old.last_use)
            except Unavailable as error:
                if error.code != "store_unavailable":
                    raise
                fresh[ref], is_behind = old, True  # this ref alone waits for the store
            except FitserveError:
                pass  # gone or damaged: the next request is told which
        self._keep(fresh)
        self._changes, self._is_behind = changes, is_behind

    def close(self) -> None:
        self._closed.set()
        self._watcher.join()

    def _current(self, ref: str, record: SqlRow) -> _Entry:
        try:
            return self._entry(record)
        except FitserveError:  # its version may have been deleted since `record` was read
            return self._entry(self._models.get(ref))

    def _entry(self, record: SqlRow) -> _Entry:
        ref = ref_of(record)
        for entry in self._entries.values():
            if entry.predictor.ref == ref:
                return entry
        content = self._models.artifact(record)
        model = Model.from_data(unpickled(content), record["card"])
        levels = sum(len(field.levels) for field in model.signature.categories)
        size = len(content) + 1000 * len(model.signature.features) + 400 * levels
        return _Entry(Predictor(ref, model, INLINE_CELLS).with_reader(), size, next(self._clock))

    def _keep(self, entries: dict[str, _Entry]) -> None:
        """Keep the most recently used that fit, and at least one."""
        kept: dict[str, _Entry] = {}
        loaded: set[str] = set()
        total = 0
        for ref in sorted(entries, key=lambda ref: -entries[ref].last_use)[:_MOST_REFS]:
            entry = entries[ref]
            if entry.predictor.ref not in loaded:
                if kept and total + entry.size > self._capacity:
                    break
                loaded.add(entry.predictor.ref)
                total += entry.size
            kept[ref] = entry
        self._entries = kept
        CACHE_MODELS.set(len(loaded))
        CACHE_BYTES.set(total)

    def _watch(self) -> None:
        while not self._closed.wait(_POLL_SECONDS):
            try:
                self.refresh()
            except Exception:
                log.exception("The model cache could not be refreshed")
