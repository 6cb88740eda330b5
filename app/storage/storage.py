"""The database and the store, with the rows of each kind."""

from app.settings import Settings
from app.storage.database import Database
from app.storage.datasets import Datasets
from app.storage.files import Store
from app.storage.jobs import Jobs
from app.storage.models import Models


class Storage:
    def __init__(self, settings: Settings) -> None:
        self.database = Database(settings.database)
        self.database.migrate()
        self.store = Store(settings.store)
        self.datasets = Datasets(self.database, self.store)
        self.models = Models(self.database, self.store, self.datasets)
        self.jobs = Jobs(self.database, self.datasets, settings.lease_seconds)

    def close(self) -> None:
        self.database.engine.dispose()
