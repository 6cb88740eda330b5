"""How good the default model is, and how long it takes, beside stock trees, CatBoost and EBM."""

import time
from statistics import geometric_mean

import numpy as np
import pandas as pd

from benchmarks.big_table import settle
from benchmarks.harness import ROOT, Row, ask_peer
from benchmarks.servers import fitserve, get, train
from tests.support.machine import shared
from tests.support.tables import plan, read

SEEDS = (0, 1, 2)
STOCK = "scikit-learn's boosted trees"
MOST_ROWS_FOR_EBM = 5000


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


def run():
    index = pd.read_csv(shared("accuracy/index.tsv"), sep="\t")
    tables = list(index.assign(path=[shared(f"accuracy/{x}") for x in index.file]).itertuples())
    stock = np.array([theirs("stock", tables, seed) for seed in SEEDS])[..., 0].mean(axis=0)
    with fitserve(core=None) as served:
        settle(served.process)
        example = {
            "target": "diagnosis",
            "features": "worst_radius,worst_texture,worst_concave_points",
        }
        seconds = []
        for _ in SEEDS:
            start = time.perf_counter()
            train(served, ROOT / "examples/breast_cancer.csv", **example)
            seconds.append(time.perf_counter() - start)
        yield Row("The README's example", "", max(seconds), 1, "s", 1)
        # Each is [seed, table, (loss, seconds)].
        auto, additive = (
            np.array([[ours(served, x, seed, **fields) for x in tables] for seed in SEEDS])
            for fields in ({}, {"model_type": "additive"})
        )
    ratios = auto[..., 0].mean(axis=0) / stock
    print(dict(zip(index.file, ratios.round(3).tolist(), strict=True)))
    yield Row("`auto`, mean relative loss", STOCK, geometric_mean(ratios), 1, "", 1 / 0.94)
    yield Row("`auto`, on its worst table", STOCK, max(ratios), 1, "", 1 / 1.02)
    ratios = additive[..., 0].mean(axis=0) / stock
    yield Row("`additive`, mean relative loss", STOCK, geometric_mean(ratios), 1, "", 1)

    catboost = theirs("catboost", tables, SEEDS[0])
    loss = geometric_mean(auto[0, :, 0] / catboost[:, 0])
    yield Row("`auto`, mean relative loss, first split", "CatBoost", loss, 1, "")
    yield Row(
        "`auto`, twelve tables", "CatBoost", auto[0, :, 1].sum(), catboost[:, 1].sum(), "s", 2
    )
    small = [i for i, table in enumerate(tables) if len(read(table.path)) <= MOST_ROWS_FOR_EBM]
    ebm, additive = theirs("ebm", [tables[i] for i in small], SEEDS[0]), additive[0, small]
    loss = geometric_mean(additive[:, 0] / ebm[:, 0])
    yield Row("`additive`, mean relative loss, first split", "EBM", loss, 1, "")
    work = f"`additive`, the {len(small)} smaller tables"
    yield Row(work, "EBM", additive[:, 1].sum(), ebm[:, 1].sum(), "s", 30)
