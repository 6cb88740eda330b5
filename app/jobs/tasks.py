"""What workers run. They need the store but never the database.

The heavy imports are inside the functions, because the API process imports this module too.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from app.jobs.data import Data
from app.jobs.progress import published
from app.results.cards import Card, Trial
from app.results.datasets import Description
from app.settings import Limits
from app.storage.models import SavedModel
from app.tables.options import ReadOptions
from app.training.previous import Previous
from app.training.progress import Progress
from app.training.spec import TrainSpec

if TYPE_CHECKING:
    from app.tables.table import Table
    from app.training.plan import Plan

TRAINING_MODULES = [
    "app.jobs.tasks",
    "app.training.train",
    "app.learners.solvers.additive",
    "app.learners.solvers.boosting",
    "app.learners.solvers.likelihood",
    "app.learners.solvers.minibatch",
    "app.learners.solvers.scikit",
]


@dataclass(frozen=True)
class Base:
    """The version that is trained again."""

    token: str
    report_sha256: str
    card: Card
    parts: int
    """How many of the table's first parts it had."""


@dataclass(frozen=True)
class Order:
    token: str
    data: Data
    spec: TrainSpec
    previous: Previous
    base: Base | None

    def plan(self, table: "Table") -> "Plan":
        from app.training.kept_split import earlier_split
        from app.training.plan import make_plan

        earlier = None
        if base := self.base:
            report = self.data.store.report(base.token, base.report_sha256)
            earlier = earlier_split(base.card, report, table.places.rows_before(base.parts))
        return make_plan(table, self.spec, self.data.limits, self.previous, earlier)


def describe(data: Data) -> Description:
    return data.read().describe()


def describe_upload(path: Path, options: ReadOptions, limits: Limits) -> Description:
    from app.tables.table import read_table

    return read_table(path, options, limits).describe()


def run_trials(order: Order, numbers: range, name: str) -> list[Trial]:
    """Some of a search's trials."""
    from app.training import search

    with published(order.data.store, name, Progress()) as progress:
        search.run_trials(order.plan(order.data.read()), numbers, progress)
    return progress.trials


def train_model(order: Order, trials: list[Trial]) -> tuple[SavedModel, Description | None]:
    """The saved model, and its dataset's description. `trials` are those run elsewhere, if any."""
    from app.training.train import train

    store, token = order.data.store, order.token
    with published(store, token, Progress(share=0.8 if trials else 0.0, trials=trials)) as progress:
        table = order.data.read()
        description = table.describe() if len(order.data.files) == 1 else None
        plan = order.plan(table)
        del table  # frees the columns that aren't used
        trained = train(plan, progress)
        trained.card["dataset_ids"] = [file.id for file in order.data.files]
        model_sha256 = store.save("models", token, trained.model.to_data())
        report_sha256 = store.save("reports", token, trained.report)
    return SavedModel(token, model_sha256, report_sha256, trained.card), description
