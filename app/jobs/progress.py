"""Progress travels through the store, which every worker and server can reach."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from app.errors import Unavailable
from app.storage.files import Store
from app.training.progress import Progress

_SECONDS = 0.25


def read_progress(store: Store, name: str) -> Progress:
    try:
        return msgspec.json.decode(store.read("progress", name), type=Progress)
    except (OSError, Unavailable, msgspec.DecodeError):  # a power cut may have emptied it
        return Progress()


def _write(store: Store, name: str, state: bytes) -> None:
    with suppress(OSError, Unavailable):  # progress isn't worth a job
        store.write("progress", name, state)


def merge_progress(store: Store, names: list[str], into: str) -> None:
    parts = [read_progress(store, name) for name in names]
    share = sum(part.share for part in parts) / len(parts)
    trials = [trial for part in parts for trial in part.trials]
    _write(store, into, msgspec.json.encode(Progress("searching", share, trials=trials)))


@contextmanager
def published(store: Store, name: str, progress: Progress) -> Iterator[Progress]:
    done = threading.Event()

    def publish() -> None:
        last = msgspec.json.encode(Progress())
        while not done.wait(_SECONDS):
            if (state := msgspec.json.encode(progress)) != last:
                _write(store, name, state)
                last = state

    publisher = threading.Thread(target=publish, daemon=True)
    publisher.start()
    try:
        yield progress
    finally:
        done.set()
        publisher.join()
