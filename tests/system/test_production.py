"""Several processes, releases under load, outages, limits and backups."""

import json
import os
import re
import resource
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.cluster import Process, listens
from tests.support.machine import ROOT, blocks, free_port, program, until
from tests.support.postgres import Postgres
from tests.support.server import KEY, Server, problem, slow_job
from tests.support.tables import churn_frame, classes_frame

ROWS = churn_frame(5).to_dict("records")


@contextmanager
def load(servers, ref, most_seconds=120):
    """Predicts without pause on each server, and gives the versions that answered."""
    done, versions, deadline = threading.Event(), [], time.monotonic() + most_seconds

    def ask(server):
        while not done.is_set() and time.monotonic() < deadline:
            versions.append(server.predict(ref, ROWS)["model"])

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(ask, server) for server in servers * 2]
        try:
            yield versions
        finally:
            done.set()
        for caller in callers:
            caller.result()


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Two servers, started together on one empty Postgres."""
    with Postgres() as postgres, ExitStack() as stack:
        folder, url = tmp_path_factory.mktemp("pair"), postgres.new_database()
        servers = [Server(folder, database_url=url).launch() for _ in range(2)]
        for server in servers:
            stack.callback(server.stop)
        for server in servers:
            server.ready().train(churn_frame(), "churn", name="m")
        yield *servers, postgres


def test_no_prediction_fails_while_an_alias_moves(pair):
    one, other, _ = pair
    assert one.put("/models/m/aliases/prod", json={"version": 2}).json()["previous"] is None
    with load([one, other], "m:prod") as versions:
        for move in range(100):
            reply = pair[move // 7 % 2].put(
                "/models/m/aliases/prod", json={"version": move % 2 + 1}
            )
            assert reply.json()["previous"] == 2 - move % 2
    assert set(versions) == {"m:1", "m:2"}
    assert one.json("/models/m:2")["aliases"] == ["prod"]
    problem(other.delete("/models/m:2"), 409, "'prod'")
    problem(other.delete("/models/m:prod"), 422, "m:2")
    problem(other.put("/models/m/aliases/prod", json={"version": 99}), 404)
    problem(other.put("/models/m/aliases/7", json={"version": 1}), 422, "alias")


def test_changes_reach_the_other_process(pair):
    one, other, _ = pair

    def comes_to_serve(ref, version):
        until(
            lambda: (
                other.post("/predict", json={"model": ref, "rows": []}).json().get("model")
                == version
            )
        )

    for version in (1, 2):
        comes_to_serve("n", one.train(churn_frame(), "churn", name="n")["model"])
        one.put("/models/n/aliases/live", json={"version": version})
        comes_to_serve("n:live", f"n:{version}")
    assert one.delete("/models/n/aliases/live").status_code == 204
    comes_to_serve("n:live", None)
    one.delete("/models/n:2")
    comes_to_serve("n", "n:1")
    comes_to_serve("n:2", None)


def test_predictions_outlast_the_database(pair):
    one, other, postgres = pair
    path = one.submit(
        churn_frame(), "churn", model_type="mlp", hyperparameters='{"epochs": 1500}', wait=0
    ).headers["Location"]
    with load([one, other], "m") as versions:
        until(lambda: len(versions) > 50)
        postgres.stop()
        problem(one.get("/ready"), 503, "database")
        problem(one.get("/models"), 503)
        problem(one.submit(churn_frame(), "churn"), 503)
        assert one.get("/health").is_success and one.get("/ops/prometheus").is_success
        time.sleep(3)
        postgres.start()
        until(lambda: one.get("/ready").is_success)
    assert other.json(path, wait=60)["status"] == "succeeded"


def test_a_retry_gets_the_same_job(pair):
    key, before = {"Idempotency-Key": "once"}, len(pair[0].files("datasets"))
    with ThreadPoolExecutor(6) as pool:
        jobs = list(
            pool.map(lambda i: pair[i % 2].train(churn_frame(), "churn", headers=key), range(6))
        )
    assert len({job["model"] for job in jobs}) == 1
    assert len(pair[0].files("datasets")) == before + 1
    problem(pair[0].submit(churn_frame(seed=1), "churn", headers=key), 409, jobs[0]["id"])
    asked = {"dataset_id": jobs[0]["dataset_id"], "target": "churn"}
    ids = {
        pair[0]
        .post("/jobs", json=asked | {"wait": wait}, headers={"Idempotency-Key": "b"})
        .json()["id"]
        for wait in (0, 60)
    }
    assert len(ids) == 1


def test_a_full_queue_and_then_sigterm(tmp_path):
    with Server(tmp_path, max_queued_jobs=1) as server, ThreadPoolExecutor() as pool:
        path = server.start_slow_job()
        waiting = pool.submit(server.submit, **slow_job() | {"wait": 300})
        until(lambda: server.json("/jobs", status="queued")["items"])
        for headers in ({}, {"Idempotency-Key": "k"}):
            reply = server.submit(churn_frame(), "churn", headers=headers)
            assert (problem(reply, 429), reply.headers["Retry-After"]) == ("queue_full", "5")
        assert len(server.files("datasets")) == 2
        started, stopped = threading.Event(), threading.Event()

        def slow_body():
            yield b'{"model": "none",'
            started.set()
            stopped.wait(60)
            yield b'"rows": []}'

        in_flight = pool.submit(server.post, "/predict", content=slow_body())
        with server.client.stream("GET", f"{path}/events") as events:
            started.wait(60)
            server.get("/health")
            server.process.send_signal(signal.SIGTERM)
            assert b"event: end" not in events.read()
        stopped.set()
        assert (waiting.result().status_code, in_flight.result().status_code) == (202, 404)
        server.process.wait(60)
        server.start()
        until(lambda: server.json(path)["stage"] == "fitting")
        assert server.json(path)["attempts"] == 1


def test_a_job_that_runs_out_of_memory_harms_no_other(tmp_path):
    with Server(tmp_path, job_memory_mb=500, job_workers=2) as server:
        other = server.start_slow_job()
        reply = server.submit(
            churn_frame(),
            "churn",
            model_type="mlp",
            hyperparameters='{"hidden_layers": [6000, 6000]}',
        )
        assert problem(reply, 422, "FITSERVE_JOB_MEMORY_MB") == "out_of_memory"
        assert (server.json(other)["status"], server.json(other)["attempts"]) == ("running", 1)
        assert server.train(churn_frame(), "churn")["status"] == "succeeded"


@pytest.mark.skipif(
    not hasattr(resource, "prlimit"), reason="needs Linux to limit a worker's files"
)
def test_a_full_disk_fails_the_job_and_leaves_no_file(tmp_path):
    with Server(tmp_path) as server:
        resource.prlimit(until(server.workers)[0].pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
        assert problem(server.submit(classes_frame(5000)), 507) == "disk_full"
        until(
            lambda: not server.files("models") + server.files("reports") + server.files("datasets")
        )
        assert server.json("/models")["items"] == []


def test_metrics_and_logs_under_several_workers(tmp_path):
    with Server(tmp_path, "--workers", "2") as server:
        ref = server.train(churn_frame(), "churn")["model"]
        until(lambda: server.log.read_text().count("startup complete") == 2)
        key = {"Authorization": f"Bearer {KEY}", "Connection": "close"}
        with ThreadPoolExecutor(8) as pool:
            asked = {"json": {"model": ref, "rows": ROWS}, "headers": key}
            assert all(pool.map(lambda _: server.post("/predict", **asked).is_success, range(200)))
        secret = {"model": ref, "rows": [["private-value", "pro", 1]]}
        reply = server.post("/predict", json=secret, headers={"X-Request-ID": "mine-1"})
        assert reply.headers["X-Request-ID"] == "mine-1"
        server.get("/models/anything-at-all")
        families = text_string_to_metric_families(server.get("/ops/prometheus").text)
        found = {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}
    assert found["fitserve_requests_total", "/predict", "200", "POST"] == 200
    assert found["fitserve_requests_total", "/models/{ref}", "404", "GET"] == 1
    assert found["fitserve_request_seconds_count", "/predict"] == 201
    assert found["fitserve_predicted_rows_total",] == 1000
    assert (
        found["fitserve_job_attempts_total", "succeeded"]
        == found["fitserve_jobs", "succeeded"]
        == 1
    )
    text = server.log.read_text()
    lines = [json.loads(line) for line in text.splitlines()]
    assert (
        len({line["pid"] for line in lines if line.get("path") == "/predict"})
        == found["fitserve_cache_models",]
    )
    assert [line["status"] for line in lines if line["request_id"] == "mine-1"] == [422]
    assert KEY not in text and "private-value" not in text


def test_a_backup_by_the_docs_restores(tmp_path, database_url, request):
    kind = "SQLite" if database_url.startswith("sqlite") else "Postgres"
    urls, path = ["", ""], os.environ["PATH"]
    if kind == "Postgres":
        postgres = request.getfixturevalue("postgres")
        urls, path = [database_url, postgres.new_database()], f"{postgres.programs}:{path}"
    else:
        program("sqlite3")

    def follow(title, server):
        (steps,) = (
            each
            for each in blocks(ROOT / "docs/operations.md", "sh")
            if each.startswith(f"# {title} {kind}")
        )
        subprocess.run(
            ["bash", "-ec", steps], cwd=tmp_path, env=server.env | {"PATH": path}, check=True
        )

    with Server(tmp_path, database_url=urls[0]) as server:
        server.train(churn_frame(), "churn", name="m")
        server.put("/models/m/aliases/prod", json={"version": 1})
        before = server.predict("m:prod", ROWS), server.json("/metrics", model="m")
        follow("Back up", server)
    restored = Server(tmp_path, store=tmp_path / "restored", database_url=urls[1])
    follow("Restore", restored)
    with restored:
        assert (restored.predict("m:prod", ROWS), restored.json("/metrics", model="m")) == before
        assert restored.train(churn_frame(), "churn", name="m")["model"] == "m:2"


def test_behind_nginx(tmp_path):
    nginx, port = program("nginx"), free_port()
    with Server(tmp_path, root_path="/fitserve") as server:
        site = (ROOT / "docs/nginx.conf").read_text()
        site = re.sub(
            r":(8000|8080);", lambda m: f":{server.port if m[1] == '8000' else port};", site
        )
        paths = "".join(
            f"{kind}_temp_path {tmp_path}/{kind};"
            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {tmp_path}/pid; "
            f"events {{}} http {{ access_log off; {paths} {site} }}"
        )
        with Process(tmp_path, [nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"]):
            until(lambda: listens(port))
            outside = f"http://127.0.0.1:{port}"
            server.client.base_url = f"{outside}/fitserve"
            location = server.submit(classes_frame(200_000, 8)).headers["Location"]
            assert server.json(outside + location)["status"] == "succeeded"
            links = re.findall(r"""["'](/[^"']+\.(?:js|css|json))["']""", server.get("/docs").text)
            assert [httpx.get(outside + link).status_code for link in links] == [200] * 3
            assert server.json("/openapi.json")["servers"] == [{"url": "/fitserve"}]
            job = outside + server.submit(**slow_job()).headers["Location"]
            with server.client.stream("GET", f"{job}/events") as events:
                assert any(line.startswith(":") for line in events.iter_lines())  # a heartbeat
