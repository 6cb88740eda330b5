"""The tables that are timed, and the same work on each by fitserve and by a script."""

import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.big_table import big_csv, timed
from benchmarks.harness import WORK, Row, alternate, ask_peer
from benchmarks.servers import curl, route, score, train
from tests.support.machine import shared
from tests.support.r_tables import r_table

SCRIPT = "pandas + scikit-learn"
PLAIN = "FastAPI + scikit-learn"


class Table(NamedTuple):
    name: str
    path: Path
    target: str
    has_classes: bool
    ids: tuple[str, ...] = ()
    """The script has to be told to leave them out."""

    def x(self):
        return pd.read_csv(self.path, na_values=[" "]).drop(columns=[self.target, *self.ids])

    def train(self, served, model_type, **fields):
        """From upload to metrics. It gives the held-out score."""
        given = {"target": self.target, "name": self.ref(model_type), "model_type": model_type}
        return score(served, train(served, self.path, **given | fields)["model"])

    def ref(self, model_type):
        return f"{self.path.stem[:30]}-{model_type}"

    def script(self, step, model_type="linear"):
        """Its seconds and its result."""
        table = self.path, self.target, self.ids, self.has_classes
        asked = step, *table, model_type, self._saved(model_type)
        return ask_peer("sklearn", "script.py", asked)

    def plain_route(self, model_type):
        if not self._saved(model_type).exists():
            self.script("train", model_type)
        return route("frame_route", file=self._saved(model_type))

    def _saved(self, model_type):
        return WORK / f"{self.ref(model_type)}.joblib"

    def training(self, served, model_type, target=None, rounds=3):
        """Our score may not be clearly below the script's."""
        telco().train(served, "logistic")  # the first job and report start workers

        def ours():
            start, found = time.perf_counter(), self.train(served, model_type)
            return time.perf_counter() - start, found

        sides = {"ours": ours, "theirs": partial(self.script, "train", model_type)}
        (seconds, found), (theirs, expected) = alternate(sides, rounds).values()
        assert found > expected - 0.03, (self.name, model_type, found, expected)
        work = f"{self.name}, `{model_type}`, upload to metrics"
        return Row(work, SCRIPT, seconds, theirs, "s", target)

    def scoring(self, served, model_type, target=None, rounds=3):
        """After `training`."""
        form = {"file": f"@{self.path}", "model": self.ref(model_type)}
        sides = {
            "ours": partial(
                timed, partial(curl, served, "/predict/file", form, "-o", WORK / "out")
            ),
            "theirs": lambda: self.script("predict", model_type)[0],
        }
        work = f"{self.name}, `{model_type}`, `/predict/file`"
        return Row(work, SCRIPT, *alternate(sides, rounds).values(), "s", target)


def from_r(name, source, target, has_classes, without=(), ids=()):
    if not (path := WORK / f"{source.partition('/')[2]}.csv").exists():
        r_table(source).drop(columns=list(without)).to_csv(path, index=False)
    return Table(name, path, target, has_classes, ids)


def flights():
    return from_r("flights", "nycflights13/flights", "arr_delay", False, ["arr_time", "dep_time"])


def telco():
    return Table("Telco", shared("real/Telco-Customer-Churn.csv"), "Churn", True, ("customerID",))


def ames():
    return Table("Ames", shared("real/ames_train.csv"), "SalePrice", False, ("Id",))


def synthetic(rows, name):
    return Table(name, big_csv(rows), "y", True)
