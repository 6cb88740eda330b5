"""Trains on stored files as a worker does, in this process."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from app.jobs import tasks
from app.model.model import Model
from app.partitions.data import Data
from app.settings import Limits
from app.storage.files import Store, unpickled
from app.storage.handles import StoredFile
from app.tables.options import ReadOptions
from app.training.previous import Previous
from app.training.spec import TrainSpec
from app.training.train import TrainingResult
from tests.support.tables import as_bytes, linear_unless_asked

TINY = 0.05
"""MB of memory for a table: partitions of 100 rows, and samples of 1,000."""


def in_parts(table, count):
    return [table.iloc[rows] for rows in np.array_split(np.arange(len(table)), count)]


def fit_parts(parts, target="y", memory=None, read_options=None, **fields):
    with TemporaryDirectory() as folder:
        store, files = Store(folder), []
        Path(folder, "datasets").mkdir()
        for number, part in enumerate(parts):
            size = Path(folder, "datasets", str(number)).write_bytes(as_bytes(part))
            options = ReadOptions.parse(read_options or {})
            files.append(StoredFile(str(number), f"p{number + 1}.csv", options, size))
        data = Data(store, tuple(files), Limits(table_memory_mb=memory))
        spec = TrainSpec.parse({"target": target, **linear_unless_asked(fields)})
        saved, _ = tasks.train_model(tasks.Order("token", data, spec, Previous(), None), [])
        model = Model.from_data(unpickled(store.read("models", "token")))
        return TrainingResult(model, saved.card, store.report("token", saved.report_sha256))
