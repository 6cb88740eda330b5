"""Training on Dask, with the store in S3."""

import httpx
import psutil
import pytest
from distributed import Client, Security, get_task_stream

from tests.support.cluster import S3, Dask, tls_env
from tests.support.drill import drill
from tests.support.machine import until
from tests.support.server import Server, is_worker, problem
from tests.support.tables import churn_frame


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("cluster")
    with S3(folder) as s3:
        env = s3.client_env | tls_env(folder)
        with Dask(folder, env, "tls") as dask:
            settings = {"store": s3.store, "database_url": postgres.new_database()}
            with Server(folder, env=env, dask_scheduler=dask.address, **settings) as server:
                until(lambda: "fitserve_job_slots 2" in server.get("/ops/prometheus").text)
                yield server, dask, s3, folder


def fits(dask):
    families = (
        psutil.Process(worker.process.pid).children(recursive=True) for worker in dask.workers
    )
    return [process for family in families for process in family if is_worker(process)]


def test_a_search_runs_on_both_workers_and_equals_the_local_one(cluster, server):
    remote, dask, _, folder = cluster
    fields = {"target": "churn", "name": "spread", "search": '{"C": [0.001, 0.01, 0.1, 1, 10]}'}
    security = Security(
        tls_ca_file=str(folder / "ca.pem"), tls_client_cert=str(folder / "dask.pem")
    )
    with Client(dask.address, security=security) as client, get_task_stream(client) as tasks:
        job = remote.train(churn_frame(), **fields)
    assert len({task["worker"] for task in tasks.data if task["key"].startswith("run_trials")}) == 2
    assert remote.workers() == []
    assert server.train(churn_frame(), **fields)["summary"] == job["summary"]
    for path in ("/metrics?model=spread", "/models/spread/thresholds"):
        assert remote.get(path).json() == server.get(path).json()
    assert remote.json("/models/spread")["search"] == server.json("/models/spread")["search"]


def test_cancel_kills_the_remote_fit(cluster):
    server, dask, _, _ = cluster
    path, before = server.start_slow_job(), fits(dask)
    server.post(f"{path}/cancel")
    until(lambda: not all(map(is_worker, before)))


def test_a_dead_dask_worker_costs_one_attempt(cluster):
    server, dask, _, _ = cluster
    path = server.start_slow_job()
    for worker in {process.parent() for process in fits(dask)}:
        worker.kill()  # their nannies start new ones
    until(lambda: server.json(path)["attempts"] == 2)
    server.post(f"{path}/cancel")


def test_a_dask_worker_that_has_run_a_task_stops_cleanly(cluster):
    server, dask, _, _ = cluster
    server.train(churn_frame(), "churn", model_type="logistic")
    fit = fits(dask)[0]
    (worker,) = (each for each in dask.workers if each.process.pid == fit.parent().ppid())
    logged = len(worker.log.read_text())
    worker.process.terminate()
    worker.process.wait(60)
    log = worker.log.read_text()[logged:]
    worker.launch()
    assert "killing" not in log and not is_worker(fit), log
    until(lambda: "fitserve_job_slots 2" in server.get("/ops/prometheus").text)


def test_a_dead_scheduler_costs_one_attempt(cluster):
    server, dask, _, _ = cluster
    path = server.start_slow_job()
    dask.scheduler.kill()
    until(lambda: "fitserve_job_slots 0" in server.get("/ops/prometheus").text)
    job = until(lambda: (job := server.json(path))["status"] != "running" and job)
    server.post(f"{path}/cancel")
    dask.__exit__()
    dask.__enter__()
    assert (job["status"], job["attempts"]) == ("queued", 1)
    until(lambda: "fitserve_job_slots 2" in server.get("/ops/prometheus").text)


def test_bad_rows_are_reported_and_logged_nowhere(cluster):
    server, _, _, folder = cluster
    table = churn_frame().astype(str)
    table.loc[5, "age"] = "private-value"
    problem(server.submit(table, "churn"), 422, "private-value")
    assert not any("private-value" in log.read_text() for log in folder.glob("*.log"))


def test_s3_holds_the_files_until_they_are_deleted(cluster):
    server, _, s3, _ = cluster
    job = server.train(churn_frame(), "churn")
    assert server.get("/ready").is_success
    assert job["dataset_id"] in httpx.get(f"{s3.url}/bucket").text
    assert server.delete(f"/models/{job['model']}").status_code == 204
    assert job["dataset_id"] not in httpx.get(f"{s3.url}/bucket").text


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_the_crash_drill_in_short(kind):
    result = drill(kind, kills=4)
    assert result["succeeded"] >= 2 / 3 * result["jobs"]
