"""How good the default model is, and how long it takes, beside stock trees and CatBoost."""

import time
from functools import partial
from statistics import geometric_mean

import numpy as np
import pandas as pd

from benchmarks.big_table import timed
from benchmarks.harness import ROOT, Row, ask_peer
from benchmarks.servers import fitserve, get, train
from tests.support.machine import shared
from tests.support.tables import plan

SEEDS = (0, 1, 2)
STOCK = "scikit-learn's boosted trees"
EXAMPLE = ROOT / "examples/breast_cancer.csv"


def ours(served, table, seed, **fields):
    """The held-out loss, and the seconds from upload to metrics."""
    start, given = time.perf_counter(), {"target": table.target, "task": table.task}
    job = train(served, table.path, random_state=seed, **given, **fields)
    metrics = get(served, "/metrics", model=job["model"])
    return metrics.get("log_loss") or metrics["rmse"], time.perf_counter() - start


def split(table, seed):
    """The columns and rows that fitserve uses, as a peer takes them."""
    p = plan(table.path, table.target, task=table.task, random_state=seed)
    columns = {column.name: column.values for column in p.features}
    categories = [column.name for column in p.features if not column.is_numeric]
    return columns, categories, p.target.values, p.split.train, p.split.test, bool(p.target.classes)


def theirs(peer, tables, seed):
    asked = peer, [split(table, seed) for table in tables]
    return np.array(ask_peer("accuracy", "accuracy_fit.py", asked))


def tables():
    index = pd.read_csv(shared("accuracy/index.tsv"), sep="\t")
    return list(index.assign(path=[shared(f"accuracy/{x}") for x in index.file]).itertuples())


def by_seed(served, **fields):
    """[seed, table, (loss, seconds)], once the server is warm."""
    train(served, EXAMPLE, target="diagnosis", **fields)
    return np.array([[ours(served, x, seed, **fields) for x in tables()] for seed in SEEDS])


def relative_to_stock(found):
    stock = np.array([theirs("stock", tables(), seed) for seed in SEEDS])
    ratios = found[..., 0].mean(axis=0) / stock[..., 0].mean(axis=0)
    print({x.path.name: round(float(ratio), 4) for x, ratio in zip(tables(), ratios, strict=True)})
    return ratios


def run():
    with fitserve(core=None) as served:
        found = by_seed(served)
        features = "worst_radius,worst_texture,worst_concave_points"
        example = partial(train, served, EXAMPLE, target="diagnosis", features=features)
        yield Row("The README's example", "", max(timed(example) for _ in SEEDS), 1, "s", 1)
    ratios = relative_to_stock(found)
    yield Row("Mean relative loss", STOCK, geometric_mean(ratios), 1, "", 1 / 0.94)
    yield Row("On its worst table", STOCK, max(ratios), 1, "", 1 / 1.02)
    catboost = theirs("catboost", tables(), SEEDS[0])
    loss = geometric_mean(found[0, :, 0] / catboost[:, 0])
    yield Row("Mean relative loss, first split", "CatBoost", loss, 1, "")
    yield Row("Twelve tables", "CatBoost", found[0, :, 1].sum(), catboost[:, 1].sum(), "s", 2)
