"""Drift counts, kept answers, outcomes and live metrics, against real servers."""

import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families
from sklearn import metrics as sk

from tests.support.flexible import curved_frame
from tests.support.machine import until
from tests.support.postgres import Postgres
from tests.support.scoring import invoke_with_csv, scored_rows
from tests.support.server import Server, problem
from tests.support.tables import as_bytes, churn_frame, classes_frame, codes

NEW = churn_frame(300, seed=7).assign(key=[f"k{i}" for i in range(300)])
ROWS = NEW[["age", "plan", "spend"]].to_dict("records")


def trained(server):
    return server.train(churn_frame(), "churn")["model"].partition(":")[0]


def send(server, name, ids, outcomes):
    reply = server.post(f"/models/{name}/outcomes", json={"ids": ids, "outcomes": outcomes})
    assert reply.status_code == 200, reply.text
    return reply.json()


def live(server, ref, **asked):
    return server.json("/metrics", model=ref, on="live", **asked)


def series(server, name):
    families = text_string_to_metric_families(server.get("/ops/prometheus").text)
    return [sample for family in families for sample in family.samples if sample.name == name]


def rows_in(server, table):
    with closing(sqlite3.connect(server.store / "fitserve.db")) as database:
        return database.execute(f"SELECT * FROM {table}").fetchall()


def test_every_prediction_route_counts_and_no_other(server):
    name, arrays = trained(server), [list(row.values()) for row in ROWS]
    server.predict(name, ROWS[:1])
    server.predict(name, ROWS * 120)  # in a worker
    scored_rows(server, name, NEW)
    invoke_with_csv(server, name, as_bytes(NEW))
    server.post(f"/models/{name}/invocations", json={"instances": arrays})
    tensor = {"name": "x", "shape": [300, 3], "datatype": "BYTES", "data": arrays}
    server.post(f"/v2/models/{name}/infer", json={"inputs": [tensor]})
    server.upload(f"/models/{name}/evaluate", NEW)
    assert server.upload(f"/models/{name}/drift", NEW).json()["rows"] == 300
    found = server.json(f"/models/{name}/drift")
    assert (found["rows"], found["drifted"]) == (1 + 124 * 300, False)
    assert server.json(f"/models/{name}/drift", until="2020-01-01")["rows"] == 0
    problem(server.get(f"/models/{name}/drift?since=2021-01-01&until=2020-01-01"), 422, "since")


def test_a_changed_unit_shows_everywhere_and_no_value_is_kept(server):
    name = trained(server)
    server.predict(name, [row | {"spend": 987654.25, "plan": "secret-level"} for row in ROWS])
    found = server.json(f"/models/{name}/drift")
    assert {each["name"] for each in found["columns"] if each["drifted"]} == {"spend", "plan"}
    assert found["drifted"] and found["score"]["drifted"]
    assert "Drift in 300 served rows" in server.get(f"/models/{name}/plots/drift.svg").text
    own = [x for x in series(server, "fitserve_drift_distance") if name in x.labels["model"]]
    assert len({x.labels["model"] for x in series(server, "fitserve_drift_rows")}) <= 20
    assert not own or {x.labels["column"]: x.value for x in own}["spend"] == 1
    stored = b"".join(file.read_bytes() for file in server.store.glob("fitserve.db*"))
    assert b"secret-level" not in stored and b"987654" not in stored


def test_live_metrics_are_scikit_learns(server):
    name, ids = trained(server), NEW.key.tolist()
    problem(server.get(f"/metrics?model={name}&on=live"), 404, "outcomes")
    early = send(server, name, ids[:50], NEW.churn[:50].tolist())
    assert early == {"matched": 0, "unmatched": 50, "skipped": 0, "repeated": 0}
    chances = np.array(server.predict(name, ROWS, ids=ids)["probabilities"])[:, 1]
    late = NEW[50:][::-1].to_csv(sep=";", index=False)
    for _ in range(2):
        assert (
            server.upload(f"/models/{name}/outcomes", late, id_column="key").json()["matched"]
            == 250
        )
    found, truth = live(server, name, threshold=0.3), NEW.churn == "yes"
    assert (found["evaluated_on"], found["rows"]["test"]) == ("live", 300)
    assert found["auc"] == pytest.approx(sk.roc_auc_score(truth, chances), abs=1e-12)
    assert found["log_loss"] == pytest.approx(sk.log_loss(truth, chances), abs=1e-12)
    assert found["confusion_matrix"] == sk.confusion_matrix(truth, chances >= 0.3).tolist()
    assert found["auc_ci"][0] < found["auc"] < found["auc_ci"][1]


def test_numbers_and_many_classes_by_way_of_files(server):
    for table, task in (
        (curved_frame(300), "regression"),
        (classes_frame(300, 4, 3), "classification"),
    ):
        name = server.train(table, task=task)["model"].partition(":")[0]
        table = table.assign(id=range(300))
        predicted = [
            float(row["prediction"]) for row in scored_rows(server, name, table, id_column="id")
        ]
        sent = send(server, name, [str(i) for i in range(301)], [*table.y.tolist(), None])
        assert sent == {"matched": 300, "unmatched": 0, "skipped": 1, "repeated": 0}
        score, reference = (
            ("r2", sk.r2_score) if task == "regression" else ("accuracy", sk.accuracy_score)
        )
        assert live(server, name)[score] == pytest.approx(reference(table.y, predicted))


def test_an_id_is_matched_with_its_last_answer_before_the_outcome(server):
    name = server.train(curved_frame(100))["model"].partition(":")[0]
    rows = curved_frame(3, seed=1).to_dict("records")
    answers = [server.predict(name, [row], ids=[7])["predictions"][0] for row in rows[:2]]
    between = datetime.now(UTC).isoformat()
    send(server, name, ["7"], [0])
    server.predict(name, rows[2:], ids=[7])
    assert send(server, name, [7, "7.0"], [1, 100])["repeated"] == 1
    assert live(server, name)["mae"] == pytest.approx(100 - answers[1])
    assert live(server, name, until=between)["rows"]["test"] == 1
    problem(server.get("/metrics", params={"model": name, "on": "live", "since": between}), 404)


def test_outcomes_count_for_each_version_and_show_a_fall(server):
    name = trained(server)
    server.train(churn_frame(), "churn", name=name)
    for version in (1, 2):
        server.predict(f"{name}:{version}", ROWS[: 150 * version], ids=[*range(150 * version)])
    send(server, name, [*range(300)], np.random.default_rng(0).permutation(NEW.churn).tolist())
    assert [live(server, f"{name}:{v}")["rows"]["test"] for v in (1, 2)] == [150, 300]
    assert "worse_than_trained" in codes(live(server, name)["findings"])


def test_a_class_that_only_an_older_version_knows_is_an_outcome(server):
    name = server.train(NEW, "plan")["model"].partition(":")[0]
    server.predict(name, NEW[:3].to_dict("records"), ids=[1, 2, 3])
    server.train(NEW[NEW.plan != "pro"], "plan", name=name)
    assert send(server, name, [1, 2, 3], ["pro", "team", "basic"])["matched"] == 3
    assert live(server, f"{name}:1")["rows"]["test"] == 3


def test_bad_ids_and_outcomes_name_their_place(server, churn):
    name = churn.partition(":")[0]
    for ids, mention in (([1], "1 id for 2 rows"), ([1, None], "Id 1"), (["a", "x" * 201], "200")):
        problem(
            server.post("/predict", json={"model": churn, "rows": ROWS[:2], "ids": ids}),
            422,
            mention,
        )
    body = {"ids": [1, 2], "outcomes": ["yes", "maybe"]}
    problem(server.post(f"/models/{name}/outcomes", json=body), 422, "Outcome 1", "'yes'")
    gaps = NEW.assign(key=NEW.key.where(NEW.index != 4))
    problem(server.upload("/predict/file", gaps, model=churn, id_column="key"), 422, "line 6")
    problem(server.upload("/predict/file", NEW, model=churn, id_column="kee"), 422, "'key'")
    problem(server.get(f"/metrics?model={churn}&since=2024-01-01"), 422, "on=live")


def test_a_crash_an_expiry_and_a_deletion(tmp_path):
    with Server(tmp_path) as server:
        names = trained(server), trained(server)
        for name in names:
            server.predict(name, ROWS, ids=NEW.key.tolist())
            send(server, name, NEW.key.tolist(), NEW.churn.tolist())
        server.predict(name, ROWS[:1], ids=["last"])
        time.sleep(1)
        server.stop(signal.SIGKILL)
        server.start()
        assert send(server, name, ["last"], ["no"])["matched"] == 1
        assert live(server, name)["rows"]["test"] == 301
        assert {x.labels["column"] for x in series(server, "fitserve_drift_distance")} == set(
            ROWS[0]
        )
        server.delete(f"/models/{name}:1")
        until(lambda: not rows_in(server, "forgotten"))
        tables = "answers", "outcomes", "counts"
        assert [len(rows_in(server, table)) for table in tables[:2]] == [300, 300]
        assert {row[0] for row in rows_in(server, "counts")} == {f"{names[0]}:1"}
    with Server(tmp_path, keep_days=1e-6) as server:
        until(lambda: not any(rows_in(server, table) for table in tables[:2]))


def test_counts_are_exact_across_processes_an_outage_and_a_restart(tmp_path):
    with Postgres() as postgres, ExitStack() as stack:
        url = postgres.new_database()
        pair = [Server(tmp_path, database_url=url).launch() for _ in range(2)]
        for server in pair:
            stack.callback(server.stop)
            server.ready()
        name = trained(pair[0])

        def ask(i):
            pair[i % 2].predict(name, [ROWS[i]], ids=[i])

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(ask, range(200)))
            until(lambda: pair[0].json(f"/models/{name}/drift")["rows"] == 200, 10)
            postgres.stop()
            list(pool.map(ask, range(200, 300)))
            reply = pair[0].upload("/predict/file", NEW, model=name, id_column="key")
            assert reply.status_code == 200
            postgres.start()
        pair[1].stop()
        pair[1].start()
        pair[0].stop()
        assert pair[1].json(f"/models/{name}/drift")["rows"] == 600
        assert send(pair[1], name, [*range(300)], NEW.churn.tolist())["matched"] == 300
        assert send(pair[1], name, ["k0", "k1"], [None, "no"])["matched"] == 1
        chances = pd.DataFrame(pair[1].predict(name, ROWS)["probabilities"])[1]
        expected = sk.roc_auc_score([*NEW.churn, "no"], [*chances, chances[1]])
        assert live(pair[1], name)["auc"] == pytest.approx(expected)
