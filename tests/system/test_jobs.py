"""Jobs outlive cancellation, time limits and the death of any process."""

import signal
import sys
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import closing, suppress

import polars
import psutil
import pytest
from joblib import cpu_count
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info

from app.jobs.engine import Worker
from tests.support.flexible import predict
from tests.support.machine import until
from tests.support.r_tables import r_table
from tests.support.server import Server, is_worker, problem, slow_job
from tests.support.tables import churn_frame, codes, fit

ROWS = churn_frame(20).to_dict("records")


def test_a_long_fit_holds_nothing_up_and_can_be_cancelled(tmp_path):
    with Server(tmp_path, job_workers=2) as server:
        churn = server.train(churn_frame(), "churn")["model"]
        workers = server.workers()
        path = server.start_slow_job()
        assert server.predict(churn, ROWS)["model"] == churn
        assert server.train(churn_frame(), "churn")["status"] == "succeeded"
        job = server.json(path)
        assert (job["status"], 0 < job["progress"] < 1) == ("running", True)
        problem(server.delete(f"/datasets/{job['dataset_id']}"), 409, job["id"])
        assert server.post(f"{path}/cancel").json()["status"] == "cancelled"
        until(lambda: not all(map(is_worker, workers)))
        until(lambda: not server.files("progress"))
        problem(server.get(f"/datasets/{job['dataset_id']}"), 404)


@pytest.mark.skipif(cpu_count() < 2 or sys.platform != "linux", reason="needs Linux and two cores")
def test_forked_folds_give_the_trees_that_threads_do_and_end_with_their_job(server):
    table, given = churn_frame(), {"max_iter": 30}
    ref = server.train(table, "churn", model_type="trees", hyperparameters=given)["model"]
    here = fit(table, "churn", model_type="trees", hyperparameters=given).model
    assert (
        server.predict(ref, ROWS)["probabilities"]
        == predict(here, churn_frame(20))["probabilities"]
    )
    endless = {"max_iter": 100_000, "n_iter_no_change": 100_000}
    job = server.submit(table, "churn", model_type="trees", hyperparameters=endless, wait=0)
    copies = until(lambda: [copy for x in server.workers() for copy in x.children()])
    server.post(f"{job.headers['Location']}/cancel")
    until(lambda: not any(map(is_worker, copies)))


def test_forked_refits_and_checks_give_what_one_process_does(server):
    table = r_table("AER/Guns").sort_values("year", kind="stable")
    ref = server.train(table, "violent", model_type="additive")["model"]
    here = fit(table, "violent", model_type="additive")
    assert server.json(f"/models/{ref}")["findings"] == here.card["findings"]
    assert {"repeated_entities", "later_rows"} <= codes(here.card["findings"]).keys()
    rows = table.head(20).to_dict("records")  # their intervals come from the refits
    intervals = server.predict(ref, rows, interval=0.9)["intervals"]
    assert_allclose(intervals, predict(here.model, table.head(20), interval=0.9)["intervals"], 1e-4)


def test_the_time_limit(tmp_path):
    # A new worker must start within the limit.
    with Server(tmp_path, job_timeout_seconds=10, job_workers=2) as server:
        reply = server.submit(**slow_job() | {"wait": 60})
        assert problem(reply, 422, "FITSERVE_JOB_TIMEOUT_SECONDS") == "time_limit"
        assert server.train(churn_frame(), "churn")["status"] == "succeeded"


def test_a_job_whose_workers_die_is_retried_and_then_fails(tmp_path):
    with Server(tmp_path) as server:
        path = server.start_slow_job()
        for attempt in (1, 2, 3):
            state = {"attempts": attempt, "stage": "fitting"}.items()
            until(lambda state=state: state <= server.json(path).items())
            server.workers()[0].kill()
        job = server.json(path, wait=60)
        assert (job["status"], job["error"]["code"]) == ("failed", "worker_lost")
        assert "SIGKILL" in job["error"]["detail"]
        until(server.workers)[0].kill()  # an idle one
        assert server.train(churn_frame(), "churn")["status"] == "succeeded"


def test_a_task_that_meets_a_breaking_pool_ends(monkeypatch):
    def break_first(manager, task):
        manager.handle_broken_pool(BrokenExecutor())

    monkeypatch.setattr("pebble.pool.process.PoolManager.schedule", break_first)
    with closing(Worker(None)) as worker:
        assert isinstance(worker.submit(60, abs, -1).exception(30), BrokenExecutor)


def test_a_killed_server_loses_nothing(tmp_path, database_url):
    with Server(tmp_path, database_url=database_url, lease_seconds=2) as server:
        ref = server.train(churn_frame(), "churn")["model"]
        before = server.predict(ref, ROWS), server.json("/metrics", model=ref)
        running, workers = server.start_slow_job(), server.workers()
        queued = server.submit(churn_frame(), "churn", wait=0).headers["Location"]
        server.stop(signal.SIGKILL)
        until(lambda: not any(map(is_worker, workers)))
        server.start()
        assert (server.predict(ref, ROWS), server.json("/metrics", model=ref)) == before
        until(lambda: server.json(running)["attempts"] == 2)
        server.post(f"{running}/cancel")
        assert server.json(queued, wait=60)["status"] == "succeeded"
        assert server.json("/jobs", status="running")["items"] == []


def test_many_submissions_at_once(server):
    with ThreadPoolExecutor(30) as pool:
        jobs = pool.map(lambda _: server.train(churn_frame(60), "churn", name="crowd"), range(30))
        assert {job["model"] for job in jobs} == {f"crowd:{i}" for i in range(1, 31)}


def test_thread_pools_follow_the_cpu_quota(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # joblib reads this as it does a cgroup's quota
    with closing(Worker(None)) as worker:
        worker.submit(60, exec, "import sklearn.ensemble").result()
        assert worker.submit(60, polars.thread_pool_size).result() == 1
        assert {pool["num_threads"] for pool in worker.submit(60, threadpool_info).result()} == {1}


def has_trained(worker):
    with suppress(psutil.Error):
        return any("sklearn" in each.path for each in worker.memory_maps())


def test_one_worker_stands_by_and_idle_ones_give_their_memory_back(tmp_path):
    with Server(tmp_path, job_workers=2, worker_idle_seconds=1) as server:
        (first,) = until(server.workers)
        path = server.start_slow_job()
        ref = server.train(churn_frame(), "churn")["model"]
        assert server.json("/metrics", model=ref)["auc"] > 0.5
        until(lambda: server.workers() == [first])  # the others have ended, but not the busy one
        assert server.json(path)["attempts"] == 1
        server.post(f"{path}/cancel")
        assert server.train(churn_frame(), "churn")["status"] == "succeeded"
        assert any(map(has_trained, server.workers()))
        until(lambda: list(map(has_trained, server.workers())) == [False])


def test_memory_and_disk_level_off(tmp_path):
    def cycle(number):
        ref = server.train(table, "churn")["model"]
        server.predict(ref, ROWS)
        assert server.delete(f"/models/{ref}").status_code == 204

    def memory_after(cycles):
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(cycle, range(cycles)))
        return sum(
            p.memory_info().rss for p in [psutil.Process(server.process.pid), *server.workers()]
        )

    table = churn_frame(60).to_csv(index=False)
    with Server(tmp_path) as server:
        assert memory_after(100) * 1.1 > memory_after(400)
        until(lambda: [file.parent.name for file in server.store.glob("*/*")] == ["owner"])
        assert sum(file.stat().st_size for file in server.store.glob("*.db*")) < 8 * 2**20
