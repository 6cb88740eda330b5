"""What workers run. They need the store but never the database.

The heavy imports are inside the functions, because the API process imports this module too.
"""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import msgspec

from app.model.arrays import Label
from app.settings import Limits
from app.storage.files import Store
from app.storage.models import SavedModel
from app.tables.options import ReadOptions
from app.training.progress import Progress
from app.training.spec import TrainSpec

if TYPE_CHECKING:
    from app.tables.table import Table

TRAINING_MODULES = [
    "app.jobs.tasks",
    "app.training.train",
    "app.learners.solvers.likelihood",
    "app.learners.solvers.minibatch",
    "app.learners.solvers.scikit",
]
_PROGRESS_SECONDS = 0.25


@dataclass(frozen=True)
class Data:
    """A reference to a stored dataset."""

    store: Store
    id: str
    options: ReadOptions
    limits: Limits

    def read(self) -> "Table":
        from app.tables.table import read_table

        with self.store.local("datasets", self.id) as path:
            return read_table(path, self.options, self.limits)


@dataclass(frozen=True)
class Order:
    token: str
    data: Data
    spec: TrainSpec
    previous_positive: Label | None


def describe(data: Data) -> dict[str, Any]:
    return data.read().describe()


def train_model(order: Order) -> tuple[SavedModel, dict[str, Any]]:
    """The saved model, and its dataset's description."""
    from app.training.plan import make_plan
    from app.training.train import train

    store, token = order.data.store, order.token
    with _published_progress(store, token) as progress:
        table = order.data.read()
        description = table.describe()
        plan = make_plan(table, order.spec, order.data.limits, order.previous_positive)
        del table  # frees the columns that aren't used
        trained = train(plan, progress)
        model_sha256 = store.save("models", token, trained.model.to_data())
        report_sha256 = store.save("reports", token, trained.report)
    return SavedModel(token, model_sha256, report_sha256, trained.card), description


def read_progress(store: Store, token: str) -> Progress:
    try:
        return msgspec.json.decode(store.read("progress", token), type=Progress)
    except OSError:
        return Progress()


@contextmanager
def _published_progress(store: Store, token: str) -> Iterator[Progress]:
    progress, done = Progress(), threading.Event()

    def publish() -> None:
        last = msgspec.json.encode(Progress())
        while not done.wait(_PROGRESS_SECONDS):
            if (state := msgspec.json.encode(progress)) != last:
                with suppress(OSError):  # progress isn't worth a job
                    store.write("progress", token, io.BytesIO(last := state))

    publisher = threading.Thread(target=publish, daemon=True)
    publisher.start()
    try:
        yield progress
    finally:
        done.set()
        publisher.join()
