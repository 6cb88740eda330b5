"""Requests per second at /predict, beside other servers of the same model."""

from functools import partial

import numpy as np

from benchmarks.harness import Row, alternate, peer
from benchmarks.load import wrk
from benchmarks.servers import TABLE, X, fitserve, keyed, mlserver, pipeline, route, teach, tensor

PLAIN = "FastAPI + scikit-learn"


def rates(x, sides, model=None):
    """Rows per second of each (server, body), once they all give the pipeline's answers."""
    for served, body in sides.values():
        expected = (model or pipeline()).predict_proba(x.to_numpy())
        np.testing.assert_allclose(served.probabilities(body), expected, atol=1e-5)
    found = alternate(
        {name: partial(wrk, served.url, body) for name, (served, body) in sides.items()}
    )
    return {name: rate * len(x) for name, rate in found.items()}


def run():
    with (
        fitserve() as ours,
        route("plain_route") as plain,
        route("onnx_route", peer("onnx")) as onnx,
        mlserver(batching=True) as batching,
        mlserver(batching=False) as direct,
    ):
        teach(ours)
        one, many = X[:1], X[:1000]
        sides = {"ours": (ours, keyed(one)), PLAIN: (plain, keyed(one))}
        sides["MLServer, adaptive batching"] = batching, tensor(one)
        sides["FastAPI + ONNX Runtime"] = onnx, keyed(one)
        found = rates(one, sides)
        for name, target in zip(list(sides)[1:], (6, 3, 1.5), strict=True):
            yield Row("One keyed row", name, found["ours"], found[name], "req/s", target)
        numbers_only = found["ours"]

        sides = {"keyed": (ours, keyed(many)), PLAIN: (plain, keyed(many))}
        sides["arrays"] = ours, {"model": "m", "rows": many.to_numpy().tolist()}
        sides["columns"] = ours, {"model": "m", "columns": many.to_dict("list")}
        found = rates(many, sides | {"MLServer": (direct, tensor(many))})
        yield Row("1,000 keyed rows", PLAIN, found["keyed"], found[PLAIN], "rows/s", 4)
        for layout in ("arrays", "columns"):
            yield Row(
                f"1,000 rows as {layout}",
                "MLServer",
                found[layout],
                found["MLServer"],
                "rows/s",
                1.3,
            )

        mixed = TABLE.assign(
            **{f"x{i}": "level" + (X[f"x{i}"] * 2).astype(int).astype(str) for i in range(5)}
        )
        teach(ours, mixed, "mixed")
        for count, unit, numbers in ((1, "req/s", numbers_only), (1000, "rows/s", found["keyed"])):
            body = keyed(mixed.drop(columns="y")[:count]) | {"model": "mixed"}
            rate = alternate({"ours": partial(wrk, ours.url, body)})["ours"] * count
            work = f"{count:,} keyed, 5 of the columns categories"
            yield Row(work, "fitserve, numbers only", rate, numbers, unit)
