"""Requests per second on 30 numbers, by each protocol, beside other servers of the same model."""

import numpy as np

from benchmarks.harness import Row, peer
from benchmarks.load import as_bytes, rates
from benchmarks.servers import X, fitserve, keyed, mlserver, pipeline, records, route, teach, tensor
from benchmarks.tables import PLAIN

V2, MLFLOW = "/v2/models/m/infer", "/models/m/invocations"


def checked(x, served, body, path="/predict", model=None):
    """The arguments for `wrk`, once they give the pipeline's answers."""
    expected = (model or pipeline()).predict_proba(x.to_numpy())
    np.testing.assert_allclose(served.answers(body, path), expected, atol=1e-5)
    return served.at(path), body


def binary_tensor(served, x):
    data, asked = x.to_numpy().tobytes(), tensor(x) | {"parameters": {"binary_data_output": True}}
    del asked["inputs"][0]["data"]
    asked["inputs"][0]["parameters"] = {"binary_data_size": len(data)}
    text = as_bytes(asked)
    return served.at(V2), text + data, {"Inference-Header-Content-Length": len(text)}


def one_row(ours, plain, onnx, batching):
    x = X[:1]
    peers = {
        PLAIN: (checked(x, plain, keyed(x)), 7),
        "MLServer, adaptive batching": (checked(x, batching, tensor(x)), 4),
        "FastAPI + ONNX Runtime": (checked(x, onnx, keyed(x)), 1.5),
    }
    own = {
        "by V2": (checked(x, ours, tensor(x), V2), 0.8),
        "by MLflow's route": (checked(x, ours, {"dataframe_records": records(x)}, MLFLOW), 0.8),
        "with `explain`": (checked(x, ours, keyed(x) | {"explain": True}), 0.5),
    }
    sides = {name: side for name, (side, _) in (peers | own).items()}
    found = rates({"ours": checked(x, ours, keyed(x))} | sides)
    for name, (_, target) in peers.items():
        yield Row("One row", name, found["ours"], found[name], "req/s", target)
    for name, (_, target) in own.items():
        yield Row(f"One row {name}", "`/predict`", found[name], found["ours"], "req/s", target)


def many_rows(ours, plain, direct):
    x = X[:1000]
    sides = {
        "objects": checked(x, ours, keyed(x)),
        "arrays": checked(x, ours, {"model": "m", "rows": x.to_numpy().tolist()}),
        "columns": checked(x, ours, {"model": "m", "columns": x.to_dict("list")}),
        "MLflow records": checked(x, ours, {"dataframe_records": records(x)}, MLFLOW),
        "a binary tensor": binary_tensor(ours, x),
        PLAIN: checked(x, plain, keyed(x)),
        "MLServer": checked(x, direct, tensor(x)),
    }
    found = {name: 1000 * rate for name, rate in rates(sides).items()}
    found["`/predict`"] = found["objects"]
    for layout, beside, target in (
        ("objects", PLAIN, 4),
        ("arrays", "MLServer", 1.3),
        ("columns", "MLServer", 1.3),
        ("a binary tensor", "MLServer", 10),
        ("MLflow records", "`/predict`", 0.8),
    ):
        yield Row(f"1,000 rows as {layout}", beside, found[layout], found[beside], "rows/s", target)


def run():
    with (
        fitserve() as ours,
        route("plain_route") as plain,
        route("onnx_route", peer("onnx")) as onnx,
        mlserver(batching=True) as batching,
        mlserver(batching=False) as direct,
    ):
        teach(ours)
        yield from one_row(ours, plain, onnx, batching)
        yield from many_rows(ours, plain, direct)
