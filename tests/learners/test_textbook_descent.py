"""The gradient solvers' textbook examples, and their curves, over HTTP."""

import json
from statistics import median

import pytest

from tests.support.machine import ROOT, shared
from tests.support.server import problem
from tests.support.tables import churn_frame

EXAMPLES = ROOT / "examples"
UNSCALED = {"test_size": 0, "scaling": "none"}


def train(server, table, target, given, **fields):
    return server.train(table, target, hyperparameters=json.dumps(given), **fields)


def median_correct(server, table, target, given, rows, **fields):
    jobs = [train(server, table, target, given | {"seed": seed}, **fields) for seed in range(5)]
    return round(median(job["summary"]["accuracy"] for job in jobs) * rows)


def test_study_hours(server):
    given = {"solver": "sgd", "learning_rate": 0.01, "epochs": 301, "batch_size": 9}
    given["initial_weights"] = {"weights": [4], "bias": 1}
    job = train(server, EXAMPLES / "study_hours.csv", "y", given, model_type="linear", **UNSCALED)
    terms = server.json(f"/models/{job['model']}/coefficients")["terms"]
    assert [term["estimate"] for term in terms] == pytest.approx([1.160630, 10.626903], abs=5e-7)
    assert set(server.json(f"/models/{job['model']}/history")) == {"model", "epoch", "loss"}


@pytest.mark.parametrize("seed", range(5))
def test_step(server, seed):
    given = {"solver": "sgd", "learning_rate": 0.01, "epochs": 200, "seed": seed}
    ref = train(server, EXAMPLES / "step.csv", "y", given, **UNSCALED)["model"]
    rising = [p for _, p in server.predict(ref, [[-50], [-10], [10], [50]])["probabilities"]]
    assert rising[0] < rising[1] < 0.5 < rising[2] < rising[3]


def test_horse_colic(server):
    table = shared("classic/horse-colic.data")
    fields = {"missing": "zero", "scaling": "minmax", "test_size": 0.15, "random_state": 42}
    fields |= {"exclude": "column_3,column_25,column_26,column_27,column_28", "stratify": False}
    given = {"solver": "adam", "epochs": 400, "batch_size": 30}
    assert median_correct(server, table, "column_24", given, 45, **fields) >= 31
    ref = train(server, table, "column_24", given | {"solver": "sgd", "l2": 0.5}, **fields)["model"]
    assert server.json(f"/models/{ref}/history")["loss"][-1] == pytest.approx(0.650, abs=0.005)


def test_iris_network(server):
    given = {"hidden_layers": [64, 64], "solver": "rmsprop", "epochs": 100, "batch_size": 1}
    fields = {"model_type": "mlp", "test_size": 0.3, "random_state": 3, "stratify": False}
    assert median_correct(server, shared("classic/iris.csv"), "species", given, 45, **fields) >= 42


@pytest.mark.parametrize(
    ("model_type", "given", "parameters"),
    [
        ("softmax", {}, [62]),
        ("mlp", {"hidden_layers": [30] * 3, "activation": "linear"}, [930, 930, 930, 31]),
    ],
)
def test_wisconsin_diagnostic(server, model_type, given, parameters):
    table = shared("classic/wdbc.csv")
    target = table.read_text().splitlines()[0].split(",")[-1]
    fields = {"model_type": model_type, "test_size": 0.1, "random_state": 10, "stratify": False}
    job = train(server, table, target, given | {"solver": "adam", "epochs": 50}, **fields)
    card = server.json(f"/models/{job['model']}")
    assert [layer["parameters"] for layer in card["layers"]] == parameters
    assert card["parameters"] == sum(parameters)
    assert round(job["summary"]["accuracy"] * 57) >= 54


def events(server, path):
    with server.client.stream("GET", f"{path}/events") as stream:
        for line in stream.iter_lines():
            if line.startswith("event: "):
                name = line.removeprefix("event: ")
            elif line.startswith("data: "):
                yield name, json.loads(line.removeprefix("data: "))


def test_the_curve_streams_while_it_trains(server):
    given = '{"epochs": 100000, "batch_size": 1}'
    reply = server.submit(churn_frame(), "churn", model_type="mlp", hyperparameters=given, wait=0)
    path, epochs = reply.headers["Location"], []
    for name, data in events(server, path):
        if name == "epoch":
            epochs.append(data["epoch"])
            if len(epochs) == 3:
                assert server.json(path)["status"] == "running"
                server.post(f"{path}/cancel")
    assert (name, data["status"]) == ("end", "cancelled")
    assert epochs == [*range(1, len(epochs) + 1)]


def test_a_finished_job_replays_its_curve(server, churn):
    job = train(server, churn_frame(), "churn", {"epochs": 4}, model_type="mlp")
    seen = list(events(server, f"/jobs/{job['id']}"))
    history = server.json(f"/models/{job['model']}/history")
    assert [data["val_loss"] for name, data in seen if name == "epoch"] == history["val_loss"]
    assert seen[-1] == ("end", job)
    problem(server.get(f"/models/{job['model']}/coefficients"), 404, "not a linear model")
    problem(server.get(f"/models/{churn}/history"), 404, "gradient solver")
    problem(server.get("/jobs/none/events"), 404)
