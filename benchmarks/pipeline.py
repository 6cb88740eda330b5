"""From upload to metrics on synthetic tables, beside a pandas and scikit-learn script."""

from functools import partial

import polars as pl
import psutil

from benchmarks.big_table import peak_memory, settle
from benchmarks.harness import WORK, Row
from benchmarks.servers import fitserve
from benchmarks.tables import SCRIPT, synthetic


def server_peak(table, settings=None, **fields):
    with fitserve(core=None, **settings or {}) as served:
        settle(served.process)
        return peak_memory(served.process, partial(table.train, served, "logistic", **fields))


def run():
    large = synthetic(1_000_000, "1M rows")
    in_order = large._replace(name="1M rows sorted by class", path=WORK / "sorted.csv")
    pl.read_csv(large.path, infer_schema=False).sort("y").write_csv(in_order.path)
    with fitserve(core=None) as ours:
        yield large.training(ours, "logistic", 4)
        yield in_order.training(ours, "logistic", 6)
        yield synthetic(500, "500 rows").training(ours, "logistic")
    own = psutil.Process()
    theirs = peak_memory(own, partial(large.script, "train", "logistic"), with_parent=False)
    yield Row("1M rows, `logistic`, peak memory", SCRIPT, server_peak(large), theirs, "MB", 1)
