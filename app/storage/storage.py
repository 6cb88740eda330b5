"""The database and the store, with the rows of each kind."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from app.settings import Settings
from app.storage.aliases import Aliases
from app.storage.database import Database, SqlRow
from app.storage.datasets import Datasets
from app.storage.files import Store
from app.storage.jobs import Jobs, Retry
from app.storage.models import Models
from app.storage.sweep import claim_store
from app.storage.traffic import TrafficLog


class Storage:
    def __init__(self, settings: Settings) -> None:
        self.database = Database(settings.database)
        self.database.migrate()
        self.store = _open_store(settings.store)
        claim_store(self.database, self.store)
        self.datasets = Datasets(self.database, self.store)
        self.models = Models(self.database, self.store, self.datasets)
        self.aliases = Aliases(self.database)
        self.traffic = TrafficLog(self.database)
        self.jobs = Jobs(
            self.database, self.datasets, settings.lease_seconds, settings.max_queued_jobs
        )

    def add_job(
        self,
        name: str,
        spec: dict[str, Any],
        stored: Sequence[str],
        upload: tuple[Path, str, dict[str, Any]],
        retry: Retry | None,
        base: dict[str, Any] | None = None,
    ) -> SqlRow:
        """On stored datasets and then a new one: its staged file, its name and its options."""
        with self.datasets.receiving(*upload) as dataset:
            job = self.jobs.add(name, spec, [*stored, dataset], retry, base)
        if job["dataset_id"] != dataset["id"]:  # a twin of this request came first
            self.store.delete("datasets", dataset["id"])
        return job

    def close(self) -> None:
        self.database.engine.dispose()


def _open_store(location: str) -> Store:
    if location.startswith("s3://"):
        from app.storage.s3 import S3Store

        return S3Store(location)
    return Store(location)
