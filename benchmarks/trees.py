"""Serving trees beside a plain route around the same ones, and the default model on 1M rows."""

import json

from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.harness import Row
from benchmarks.load import rates
from benchmarks.servers import TABLE, X, fitserve, keyed, route, teach
from benchmarks.serving import checked
from benchmarks.tables import PLAIN, synthetic

OPTIONS = {"early_stopping": False, "max_iter": 300, "max_leaf_nodes": 12, "learning_rate": 0.1}
OPTIONS |= {"min_samples_leaf": 5, "l2_regularization": 5.0, "max_features": 0.35}


def run():
    same = HistGradientBoostingClassifier(**OPTIONS, random_state=0).fit(X.to_numpy(), TABLE.y)
    with fitserve() as ours, route("plain_route", model=same) as plain:
        teach(ours, model_type="trees", hyperparameters=json.dumps(OPTIONS), scaling="none")
        for work, x, unit, target in (
            ("One row", X[:1], "req/s", 20),
            ("1,000 rows", X[:1000], "rows/s", 2),
        ):
            found = rates(
                {each.url: checked(x, each, keyed(x), model=same) for each in (ours, plain)}
            )
            figures = (len(x) * rate for rate in found.values())
            yield Row(f"{work} through 300 trees", PLAIN, *figures, unit, target)
    with fitserve(core=None) as ours:
        yield synthetic(1_000_000, "1M rows").training(ours, "auto", 0.5, rounds=1)
