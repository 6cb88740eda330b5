"""Serving trees beside a plain route around the same ones, and the default model on 1M rows."""

import json
from functools import partial

from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.big_table import big_csv, settle, timed
from benchmarks.harness import Row, alternate
from benchmarks.pipeline import script_auc, to_metrics
from benchmarks.servers import TABLE, X, fitserve, keyed, route, teach
from benchmarks.serving import PLAIN, rates

OPTIONS = {"early_stopping": False, "max_iter": 300, "max_leaf_nodes": 12, "learning_rate": 0.1}
OPTIONS |= {"min_samples_leaf": 5, "l2_regularization": 5.0, "max_features": 0.35}


def run():
    same = HistGradientBoostingClassifier(**OPTIONS, random_state=0).fit(X.to_numpy(), TABLE.y)
    with fitserve() as ours, route("plain_route", model=same) as plain:
        teach(ours, model_type="trees", hyperparameters=json.dumps(OPTIONS), scaling="none")
        for x, unit, target in ((X[:1], "req/s", 20), (X[:1000], "rows/s", 2)):
            found = rates(x, {"ours": (ours, keyed(x)), PLAIN: (plain, keyed(x))}, same)
            yield Row(f"{len(x):,} keyed, through 300 trees", PLAIN, *found.values(), unit, target)
    large = big_csv(1_000_000)
    with fitserve(core=None) as ours:
        settle(ours.process)
        sides = {"ours": partial(to_metrics, ours, large, model_type="auto")}
        sides["theirs"] = partial(script_auc, large, "trees")
        seconds = alternate({name: partial(timed, side) for name, side in sides.items()})
        peer = "pandas script with stock trees"
        yield Row("1M-row CSV, `auto`, upload to metrics", peer, *seconds.values(), "s", 0.5)
