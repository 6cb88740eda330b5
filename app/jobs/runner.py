"""Takes queued jobs from the database while the engine has room for them."""

import logging
import threading
import time
from collections.abc import Callable

from app.errors import Unavailable
from app.jobs.attempt import Attempt
from app.jobs.engine import Engine
from app.settings import Settings
from app.storage.database import SqlRow
from app.storage.storage import Storage
from app.storage.sweep import sweep

log = logging.getLogger(__name__)
_POLL_SECONDS = 0.5
_SWEEP_SECONDS = 3600


class Runner:
    def __init__(
        self, storage: Storage, engine: Engine, settings: Settings, on_end: Callable[[], None]
    ) -> None:
        self._storage, self._engine, self._settings = storage, engine, settings
        self._on_end = on_end
        self._attempts: set[threading.Thread] = set()
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._needs_sweeping = threading.Event()
        self._thread = threading.Thread(target=self._loop, name="runner", daemon=True)
        self._thread.start()
        threading.Thread(target=self._sweep, name="sweeper", daemon=True).start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Take no more jobs, and hand the running ones back to the queue."""
        self._stopping.set()
        self.wake()

    def close(self) -> None:
        self.stop()
        self._thread.join()
        for attempt in list(self._attempts):
            attempt.join()
        self._engine.close()

    def _loop(self) -> None:
        jobs = self._storage.jobs
        while not self._stopping.is_set():
            self._woken.clear()
            try:
                while len(self._attempts) < self._engine.slots and (job := jobs.claim()):
                    attempt = threading.Thread(target=self._run, args=[job], daemon=True)
                    self._attempts.add(attempt)
                    attempt.start()
                if jobs.recover_abandoned():
                    self._needs_sweeping.set()
            except Unavailable:
                pass
            except Exception:
                log.exception("Jobs could not be started")
            self._woken.wait(_POLL_SECONDS)

    def _sweep(self) -> None:
        grace = self._settings.job_timeout_seconds + _SWEEP_SECONDS
        while not self._stopping.is_set():
            try:
                self._storage.traffic.forget_deleted()
                self._storage.traffic.expire(time.time() - self._settings.keep_days * 86400)
                sweep(self._storage.database, self._storage.store, grace)
            except Unavailable:
                pass
            except Exception:
                log.exception("The store could not be swept")
            self._needs_sweeping.wait(_SWEEP_SECONDS)
            self._needs_sweeping.clear()

    def _run(self, job: SqlRow) -> None:
        try:
            Attempt(job, self._storage, self._engine, self._settings, self._stopping).run()
            self._on_end()
        except Exception:
            log.exception("The outcome of job %s could not be recorded", job["id"])
        finally:
            self._attempts.discard(threading.current_thread())
            self.wake()
