"""The database and the store, with the rows of each kind."""

from app.settings import Settings
from app.storage.database import Database
from app.storage.datasets import Datasets
from app.storage.files import Store
from app.storage.jobs import Jobs
from app.storage.models import Models
from app.storage.sweep import claim_store


class Storage:
    def __init__(self, settings: Settings) -> None:
        self.database = Database(settings.database)
        self.database.migrate()
        self.store = _open_store(settings.store)
        claim_store(self.database, self.store)
        self.datasets = Datasets(self.database, self.store)
        self.models = Models(self.database, self.store, self.datasets)
        self.jobs = Jobs(
            self.database, self.datasets, settings.lease_seconds, settings.max_queued_jobs
        )

    def close(self) -> None:
        self.database.engine.dispose()


def _open_store(location: str) -> Store:
    if location.startswith("s3://"):
        from app.storage.s3 import S3Store

        return S3Store(location)
    return Store(location)
