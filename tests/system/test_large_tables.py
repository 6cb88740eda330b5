"""Tables that don't fit in memory, on real servers and Dask workers."""

import os
import signal
import subprocess
from contextlib import ExitStack

import httpx
import numpy as np
import pytest

from tests.support.cluster import S3, Dask
from tests.support.flexible import curved_frame
from tests.support.machine import FITSERVE, until
from tests.support.scoring import evaluated
from tests.support.server import KEY, Server, problem
from tests.support.stored import in_parts
from tests.support.tables import churn_frame, classes_frame

SMALL = {"table_memory_mb": 0.3, "exact_cells": 1500}
TABLE = classes_frame(12_000, 6).round(4)
LOGISTIC = {"target": "y", "hyperparameters": {"C": 1}}
ENDLESS = {"target": "y", "model_type": "additive"}


def uploaded(server, table, count=3):
    return [server.upload("/datasets", part).json()["id"] for part in in_parts(table, count)]


def started(server, ids, **fields):
    reply = server.post("/jobs", json={"dataset_ids": ids, **fields})
    assert reply.status_code == 202, reply.text
    return reply.headers["Location"]


def in_mid_fit(server, path):
    until(lambda: "pass" in (server.json(path)["stage"] or ""))


def weights(server, path):
    job = server.json(path, wait=120)
    assert job["status"] == "succeeded", job
    return [
        term["estimate"] for term in server.json(f"/models/{job['model']}/coefficients")["terms"]
    ]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("small"), lease_seconds=2, **SMALL) as running:
        yield running


def test_from_parts_on_the_command_line_to_a_retrained_model(small, tmp_path):
    for number, part in enumerate(in_parts(TABLE, 3)):
        part.to_parquet(tmp_path / f"part-{number}.parquet")
    command = f"{FITSERVE} train part-*.parquet -t y --name big -p C=2 --exclude x5 -s na_values=-9"
    env = os.environ | {"FITSERVE_URL": small.url, "FITSERVE_KEY": KEY}
    subprocess.run(command, shell=True, check=True, cwd=tmp_path, env=env, capture_output=True)
    card, metrics = small.json("/models/big"), small.json("/metrics", model="big")
    assert (card["split"], len(card["features"]), len(card["dataset_ids"])) == ("hashed", 5, 3)
    assert card["partitions"] > 10 and card["summary"]["auc"] == metrics["auc"] > 0.7
    assert np.sum(metrics["confusion_matrix"]) == card["rows"]["test"]
    for kind in card["plots"]:
        assert small.get(f"/models/big/plots/{kind}.svg").status_code == 200
    assert small.json("/models/big/thresholds")["best"]["f1"]["f1"] > 0.5
    on_file = small.upload("/models/big/evaluate", TABLE).json()
    assert (on_file["rows"]["test"], on_file["auc"]) == (
        card["rows"]["test"],
        pytest.approx(metrics["auc"]),
    )
    assert small.upload("/models/big/retrain", classes_frame(3000, 6).round(3), wait=100).is_success
    assert (
        small.upload("/models/big:2/evaluate", TABLE).json()["rows"]["test"] == card["rows"]["test"]
    )
    assert (
        small.post("/compare", data={"a": "big:1", "b": "big:2"}).json()["rows"]
        > card["rows"]["test"]
    )
    until(lambda: not small.files("partitions"))


def test_a_large_upload_is_described_as_a_small_one_is(small, server):
    table = churn_frame(20_000)
    table.loc[::7, "spend"] = None
    large, usual = (each.upload("/datasets", table).json() for each in (small, server))
    assert [large[x] == usual[x] for x in ("rows", "columns", "preview")] == [True] * 3


@pytest.mark.parametrize(
    "table", [curved_frame(4000), classes_frame(4000, 4, 3)], ids=["number", "classes"]
)
def test_a_large_file_is_evaluated_as_a_small_one_is(small, server, table):
    task = "regression" if "kind" in table else "classification"
    found, exact = (
        evaluated(x, x.train(table[:300], task=task)["model"], table) for x in (small, server)
    )
    for name, value in exact.items():
        if isinstance(value, float):
            assert found[name] == pytest.approx(value, abs=1e-4), name
        elif name.endswith("_ci"):
            assert found[name] == pytest.approx(value, abs=5e-3), name
    for name in ("rows", "confusion_matrix", "baseline"):
        assert found.get(name) == exact.get(name) or found[name] == pytest.approx(exact[name])


def test_parts_are_given_once_and_in_one_way(small):
    (id,) = uploaded(small, TABLE[:50], 1)
    for given in ({}, {"dataset_ids": [id, id]}, {"dataset_ids": [id], "dataset_id": id}):
        problem(small.post("/jobs", json=LOGISTIC | given), 422, "dataset_id")
    problem(small.post("/jobs", json=LOGISTIC | {"dataset_ids": [id, "gone"]}), 404, "gone")


def test_cancelling_and_killing_leave_no_partition(small):
    ids = uploaded(small, curved_frame(40_000))
    in_mid_fit(small, path := started(small, ids, **ENDLESS))
    assert small.files("partitions")
    small.post(f"{path}/cancel")
    until(lambda: not small.files("partitions"))
    in_mid_fit(small, path := started(small, ids, **ENDLESS))
    small.stop(signal.SIGKILL)
    left = set(small.files("partitions"))
    small.start()
    until(lambda: left.isdisjoint(small.files("partitions")))
    small.post(f"{path}/cancel")
    until(lambda: not small.files("partitions"))


def test_on_dask_several_fits_at_once_and_a_lost_worker_give_the_same_model(
    small, tmp_path, postgres
):
    expected = weights(small, started(small, uploaded(small, TABLE), **LOGISTIC))
    with ExitStack() as stack:
        s3 = stack.enter_context(S3(tmp_path))
        dask = stack.enter_context(
            Dask(tmp_path, s3.client_env | {"TMPDIR": str(tmp_path)}, nanny=False)
        )
        settings = {"store": s3.store, "dask_scheduler": dask.address, "env": s3.client_env}
        settings |= {"database_url": postgres.new_database(), "table_memory_mb": 1.5}
        server = stack.enter_context(Server(tmp_path, **settings))
        ids = uploaded(server, TABLE)
        for path in [started(server, ids, **LOGISTIC) for _ in range(3)]:
            assert weights(server, path) == pytest.approx(expected, abs=1e-6)
        assert server.json(f"/models/{server.json(path)['model']}")["partitions"] > 2
        reference = weights(server, path)
        for worker in dask.workers:  # one of them leads the fit
            path = started(server, ids, **LOGISTIC)
            until(lambda path=path: server.json(path)["progress"] >= 0.2)
            worker.kill()
            assert weights(server, path) == pytest.approx(reference, abs=1e-12)
            worker.launch()
        until(lambda: b"partitions/" not in httpx.get(f"{s3.url}/bucket").content)
