"""What workers run. They need the store but never the database.

The heavy imports are inside the functions, because the API process imports this module too.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from app.errors import Invalid, quoted
from app.jobs import memory
from app.jobs.progress import published
from app.learners.registry import LEARNERS
from app.model.model import Model
from app.partitions.budget import FLEXIBLE, PLAIN, Budget
from app.partitions.data import Data, TooBig
from app.partitions.spread import Local, spread
from app.results.cards import Card, Trial
from app.results.datasets import Description
from app.settings import MB, Limits
from app.storage.files import Store, unpickled
from app.storage.handles import SavedModel, StoredFile
from app.tables.options import ReadOptions
from app.training.previous import Previous
from app.training.progress import Progress
from app.training.spec import TrainSpec

if TYPE_CHECKING:
    from app.tables.table import Table
    from app.training.kept_split import Earlier
    from app.training.plan import Plan

STANDBY_MODULES = ["app.jobs.tasks", "app.training.train", "app.learners.solvers.likelihood"]
"""All that a job needs but scikit-learn, which would double an idle server's memory."""
_TO_DESCRIBE = 2.0
_CACHED_SHARE = 0.25
"""Of the machine's memory. A table is in the file cache twice: as files, and as partitions."""


@dataclass(frozen=True)
class Base:
    """The version that is trained again."""

    token: str
    model_sha256: str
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

    @property
    def budget(self) -> Budget:
        return _budget(self.data.limits)

    @property
    def takes_partitions(self) -> bool:
        spec = self.spec
        learner = LEARNERS.get(spec.model_type, LEARNERS["linear"])
        return all(learner.takes_partitions(spec.hyperparameters | trial) for trial in spec.grid)

    def read(self) -> "Table":
        """Raises TooBig."""
        is_flexible = self.spec.compares or self.spec.model_type == "additive"
        return self.data.read(self.budget.bytes / (FLEXIBLE if is_flexible else PLAIN))

    def plan(self, table: "Table", earlier: "Earlier | None" = None) -> "Plan":
        from app.training.plan import make_plan

        limits = self.data.limits
        limits = limits.model_copy(
            update={"job_memory_mb": memory.own_limit(limits.job_memory_mb) / MB}
        )
        return make_plan(table, self.spec, limits, self.previous, earlier)

    def plan_in_memory(self, table: "Table") -> "Plan":
        from app.training.counts import by_cases

        return by_cases(self.plan(table, self.earlier()), is_retrained=bool(self.base))

    def earlier(self) -> "Earlier | None":
        from app.training.kept_split import Earlier

        if not (base := self.base):
            return None
        saved = unpickled(self.data.store.verified("models", base.token, base.model_sha256))
        report = self.data.store.report(base.token, base.report_sha256)
        return Earlier(base.card, Model.from_data(saved, base.card).signature, report, base.parts)


def _budget(limits: Limits) -> Budget:
    return Budget.of(limits, memory.own_limit(limits.job_memory_mb))


def describe(data: Data) -> Description:
    from app.partitions.shelf import Shelf
    from app.partitions.table import LargeTable

    budget = _budget(data.limits)
    try:
        return data.read(budget.bytes / _TO_DESCRIBE).describe()
    except TooBig:
        pass
    with TemporaryDirectory() as folder:
        shelf = Shelf(Store(folder), "upload")
        return LargeTable.surveyed(data, shelf, budget, Local(budget.at_once)).describe()


def describe_upload(path: Path, options: ReadOptions, limits: Limits) -> Description:
    with TemporaryDirectory() as folder:
        Path(folder, "datasets").mkdir()
        Path(folder, "datasets", "upload").symlink_to(path)
        file = StoredFile("upload", "", options, path.stat().st_size)
        return describe(Data(Store(folder), (file,), limits))


def run_trials(order: Order, numbers: range, name: str) -> list[Trial]:
    """Some of a search's trials. Those of a large table are left to the fit itself."""
    from app.training import search

    with published(order.data.store, name, Progress()) as progress:
        try:
            search.run_trials(order.plan_in_memory(order.read()), numbers, progress)
        except TooBig:
            return []
    return progress.trials


def train_model(order: Order, trials: list[Trial]) -> tuple[SavedModel, Description | None]:
    """The saved model, and its dataset's description. `trials` are those run elsewhere, if any."""
    from app.training.train import train

    store, token = order.data.store, order.token
    with published(store, token, Progress(share=0.8 if trials else 0.0, trials=trials)) as progress:
        with _planned(order, progress) as (plan, description):
            trained = train(plan, progress)
        trained.card["dataset_ids"] = [file.id for file in order.data.files]
        model_sha256 = store.save("models", token, trained.model.to_data())
        report_sha256 = store.save("reports", token, trained.report)
    return SavedModel(token, model_sha256, report_sha256, trained.card), description


@contextmanager
def _planned(order: Order, progress: Progress) -> Iterator[tuple["Plan", Description | None]]:
    try:
        table = order.read()
    except TooBig as error:
        if not order.takes_partitions:
            raise _needs_memory(order, error.bytes) from None
        outgrows_cache = error.bytes > _CACHED_SHARE * memory.available_bytes()
    else:
        description = table.describe() if len(order.data.files) == 1 else None
        plan = order.plan_in_memory(table)
        del table  # frees the columns that aren't used
        yield plan, description
        return
    from app.partitions.planning import plan_large
    from app.partitions.shelf import Shelf
    from app.partitions.table import LargeTable

    budget = order.budget
    with spread(budget.at_once) as tasks:
        shelf = Shelf(order.data.store, order.token, outgrows_cache)
        advance = progress.enter("reading", 0, 0.2)
        large = LargeTable.surveyed(order.data, shelf, budget, tasks, advance=advance)
        yield plan_large(large, order.plan, order.previous, order.earlier(), progress), None


def _needs_memory(order: Order, table_bytes: float) -> Invalid:
    what, limits = "This solver", order.data.limits
    if not LEARNERS.get(order.spec.model_type, LEARNERS["linear"]).takes_partitions({}):
        what = f"The model type {quoted(order.spec.model_type)}"
    return Invalid(
        "table_too_large",
        f"{what} needs all rows in memory: about {PLAIN * table_bytes / MB:,.0f} MB, of "
        f"{order.budget.bytes / MB:,.0f} MB. 'auto', 'additive', 'linear', 'logistic' and "
        "'softmax' take any number of rows with their default solver, and 'auto' fits trees to a "
        f"sample. Or raise FITSERVE_{'TABLE' if limits.table_memory_mb else 'JOB'}_MEMORY_MB.",
    )
