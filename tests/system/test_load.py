"""Bursts, costly requests, and callers that stall or leave."""

import asyncio
import gzip
import json
import os
import select
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest

from app.api import workers
from app.settings import Settings
from tests.support.callers import as_sent, call, reply_to
from tests.support.cluster import BIN, Process
from tests.support.machine import answers, free_port, until
from tests.support.server import Server, memory_growth, problem, slow_job
from tests.support.tables import churn_frame, classes_frame
from tests.system.soak import soak

MB = 2**20
QUEUE = 45
SMALL = {"file": ("t.csv", b"a,b\n1,2\n3,4\n")}


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    """A server with low limits, and `wide`, a model of 1,000 classes."""
    limits = {"stall_seconds": 4, "shutdown_seconds": 1, "max_queued_requests": QUEUE}
    with Server(tmp_path_factory.mktemp("load"), **limits) as server:
        numbers = np.arange(3000)
        table = pd.DataFrame({"x": numbers % 7, "y": [f"c{i % 1000}" for i in numbers]})
        server.train(table, name="wide", model_type="logistic", test_size=0.34)
        yield server


def ones(rows):
    return b"x\n" + b"1\n" * rows


def open_files(server):
    """Of those in the temporary folder, deleted ones too."""
    folder, links = f"/proc/{server.process.pid}/fd", []
    for name in os.listdir(folder):
        with suppress(OSError):
            links.append(os.readlink(f"{folder}/{name}"))
    return [x for x in links if x.startswith(str(server.temporary)) and not os.path.isdir(x)]


def logged(server, **fields):
    lines = map(json.loads, server.log.read_text().split("\n")[:-1])
    return sum(fields.items() <= line.items() for line in lines)


def test_uploads_that_end_together_are_all_answered(strict):
    sent = as_sent(strict, "POST", "/datasets", files=SMALL)
    callers = [call(strict, sent[:-1]) for _ in range(QUEUE)]
    for caller in callers:
        caller.sendall(sent[-1:])
    assert [reply_to(caller).status_code for caller in callers] == [201] * QUEUE


def test_a_prediction_is_admitted_by_its_output(strict):
    def send(rows):
        tensor = {"name": "x", "shape": [rows], "datatype": "FP64", "data": [1] * rows}
        return [
            strict.post("/predict", json={"model": "wide", "rows": [[1]] * rows}),
            strict.post("/models/wide/invocations", json={"inputs": [[1]] * rows}),
            strict.post("/v2/models/wide/infer", json={"inputs": [tensor]}),
        ]

    one = strict.predict("wide", [[1]])["probabilities"]
    with memory_growth(strict, workers=False) as growth:
        for reply in send(10_001) + send(240_000)[:1]:
            assert (reply.status_code, "FITSERVE_MAX_REPLY_CELLS" in reply.text) == (413, True)
        ours, mlflow, tensors = send(100)
        large = strict.post("/predict", json={"model": "wide", "rows": [[1]] * 3000})
    assert len(large.content) > 50 * MB and growth() < 100 * MB
    for found in (ours.json()["probabilities"], mlflow.json()["probabilities"]):
        np.testing.assert_allclose(found, one * 100)
    np.testing.assert_allclose(tensors.json()["outputs"][1]["data"], one[0] * 100)


def test_a_comparison_is_limited_by_its_scores(strict):
    reply = strict.upload("/compare", b"x,y\n" + b"1,c1\n" * 50_001, a="wide", b="wide")
    problem(reply, 413, "50,000 rows", "FITSERVE_MAX_EVALUATED_CELLS")


def test_long_work_is_queued_holds_up_no_short_work_and_ends_with_its_caller(strict):
    form = {"files": {"file": ("t.csv", ones(300_000))}, "data": {"model": "wide"}}
    sent = as_sent(strict, "POST", "/predict/file", **form)
    callers = [call(strict, sent) for _ in range(QUEUE + 3)]  # two run, and one is too many
    (refused,), _, _ = select.select(callers, [], [], 100)
    callers.remove(refused)
    reply = reply_to(refused)
    assert (problem(reply, 429), reply.headers["Retry-After"]) == ("queue_full", "5")
    assert strict.post("/datasets", files=SMALL).status_code == 201
    assert strict.get("/models/wide/diagnostics").is_success
    assert strict.get("/ready").is_success and strict.get("/models").is_success
    assert select.select(callers, [], [], 0)[0] == []
    for caller in callers:
        caller.close()
    until(lambda: not strict.temporary_files() + open_files(strict))  # busy workers have a file


@pytest.mark.parametrize(
    ("limit", "task", "argument", "result"),
    [
        ("_SHORT_CPU_SECONDS", sum, range(20_000_000), 199_999_990_000_000),
        ("_SHORT_SECONDS", time.sleep, 0.5, None),
    ],
)
def test_work_that_only_looked_short_moves_to_the_long_lane(
    monkeypatch, limit, task, argument, result
):
    async def run():
        with closing(workers.Workers(Settings())) as lanes:
            short = await lanes.run(0, os.getpid)
            monkeypatch.setattr(workers, limit, 0.05)
            assert await lanes.run(0, task, argument) == result
            assert not psutil.pid_exists(short)

    asyncio.run(run())


@pytest.mark.parametrize("stalls", [False, True])
def test_a_reply_that_is_not_read_frees_its_file(strict, stalls):
    form = {"files": {"file": ("t.csv", ones(1500))}, "data": {"model": "wide"}}
    with call(strict, as_sent(strict, "POST", "/predict/file", **form)) as caller:
        assert caller.recv(12) == b"HTTP/1.1 200"
        assert open_files(strict)
        if not stalls:
            caller.close()
        until(lambda: not open_files(strict))


def test_a_file_is_scored_in_blocks_sized_by_its_output(strict):
    rows = 60_000  # each copy of all their scores would take 480 MB
    with memory_growth(strict) as growth:
        reply = strict.upload("/predict/file", ones(rows), model="wide", format="parquet")
    assert pl.scan_parquet(reply.content).select(pl.len()).collect().item() == rows
    assert growth() < 650 * MB


def test_callers_that_leave_a_wait_leave_nothing_running(strict):
    path = strict.submit(**slow_job()).headers["Location"]
    callers = [call(strict, as_sent(strict, "GET", f"{path}?wait=300")) for _ in range(500)]
    callers.append(call(strict, as_sent(strict, "GET", f"{path}/events")))
    assert callers[-1].recv(12) == b"HTTP/1.1 200"
    for caller in callers:
        caller.close()
    until(lambda: logged(strict, path=path, status=499) == 500)
    until(lambda: logged(strict, path=f"{path}/events"))
    assert strict.post(f"{path}/cancel").json()["status"] == "cancelled"


def test_reports_are_bounded_and_made_once(strict):
    table = classes_frame(112_000, columns=1, classes=20, strength=0.2).round(4)
    fields = {"model_type": "logistic", "task": "classification", "test_size": 0.9}
    before = set(strict.files("reports"))
    path = f"/metrics?model={strict.train(table, name='tall', **fields)['model']}"
    with memory_growth(strict, workers=False) as growth, ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(strict.get, [path] * 20))
    assert growth() < 60 * MB and replies[0].json()["rows"]["test"] > 100_000
    (etag,) = {reply.headers["ETag"] for reply in replies}
    (report,) = set(strict.files("reports")) - before
    report.unlink()
    assert strict.get(path).content == replies[0].content
    assert strict.get(path, headers={"If-None-Match": etag}).status_code == 304
    problem(strict.get(f"{path}&max_points=9"), 500, "missing")
    strict.delete("/models/tall:1")
    problem(strict.get(path, headers={"If-None-Match": etag}), 404)
    curves = strict.json("/metrics", model="wide")["per_class"].values()
    assert max(len(each["pr"]["recall"]) for each in curves if each["pr"]) <= 20


def test_headers_have_a_limit(strict):
    assert strict.get("/health", headers={"Cookie": "a" * 60_000}).is_success
    problem(strict.get("/health", headers={"Cookie": "a" * 66_000}), 431, "MAX_HEADER_KB")
    chunked = b"POST /health HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nTrailer: "
    for start in (b"GET /", b"GET / HTTP/1.1\r\nCookie: ", chunked):
        with call(strict, start) as caller, pytest.raises(ConnectionError):
            for _ in range(400):
                caller.sendall(b"a" * MB)


def test_a_stalled_caller_gets_a_408_and_a_slow_one_an_answer(strict):
    upload = as_sent(strict, "POST", "/datasets", files=SMALL)
    predict = as_sent(strict, "POST", "/predict", json={"model": "wide", "rows": []})
    stalled = [call(strict, sent) for sent in (b"", upload[:30], upload[:-9], predict[:-1])]
    slow, dripping = call(strict, upload[:-12]), call(strict, b"GET / HTTP/1.1\r\nCookie: ")
    for byte in upload[-12:]:
        time.sleep(0.5)
        slow.sendall(bytes([byte]))
        if not select.select([dripping], [], [], 0)[0]:
            dripping.sendall(b"a")
    assert reply_to(slow).status_code == 201
    for caller in (*stalled, dripping):
        problem(reply_to(caller), 408, "FITSERVE_STALL_SECONDS")
    until(lambda: not strict.temporary_files())


def test_an_idle_connection_is_closed_without_a_word(tmp_path):
    port, env = free_port(), {"FITSERVE_STORE": str(tmp_path), "FITSERVE_JOB_WORKERS": "1"}
    command = [BIN / "uvicorn", "app.main:app", "--port", port, "--timeout-keep-alive", 2]
    command += ["--http", "app.api.connection:Connection"]
    with Process(tmp_path, command, env | {"FITSERVE_STALL_SECONDS": "1"}):
        until(lambda: answers(f"http://127.0.0.1:{port}/health"))
        with call(SimpleNamespace(port=port), b"GET /health HTTP/1.1\r\n\r\n" * 2) as caller:
            replies = b"".join(iter(lambda: caller.recv(MB), b""))
    assert replies.count(b"HTTP/1.1") == replies.count(b"200 OK") == 2


@pytest.mark.parametrize("depth", [33, 600, 960, 980, 990, 100_000])
def test_deep_json_is_refused(server, churn, depth):
    deep = "[" * depth + "]" * depth
    reply = server.submit(churn_frame(), "churn", hyperparameters=f'{{"C": {deep}}}')
    problem(reply, 422, "nested over 32")
    for row in (f'[{deep}, "pro", 1]', f"[1, {deep}, 1]"):
        problem(server.post("/predict", content=f'{{"model": "{churn}", "rows": [{row}]}}'), 422)
    tensor = f'{{"name": "x", "shape": [1, 3], "datatype": "BYTES", "data": [1, {deep}, 1]}}'
    reply = server.post(f"/v2/models/{churn}/infer", content=f'{{"inputs": [{tensor}]}}')
    assert reply.status_code == 400


def test_a_packed_body_is_limited_by_what_it_holds(server, churn):
    def send(content):
        return server.post("/predict", content=content, headers={"Content-Encoding": "gzip"})

    rows = [[30, "pro", i] for i in range(100_000)]
    packed = gzip.compress(json.dumps({"model": churn, "rows": rows}).encode(), 1)
    assert send(packed).json() == server.predict(churn, rows)
    problem(send(gzip.compress(b" " * 65 * MB, 1)), 413, "FITSERVE_MAX_BODY_MB")
    for broken in (packed[:-9], packed + b"more", b"{}"):
        problem(send(broken), 422, "gzip")
    for empty in (b"", gzip.compress(b"")):
        problem(send(empty), 422, "is empty")
    problem(server.post("/jobs", content=b" " * 3 * MB), 413, "2 MB")


def test_a_stalled_upload_outlasts_neither_a_kill_nor_the_grace_period(strict):
    def stall():
        caller = call(strict, as_sent(strict, "POST", "/predict/file", files=SMALL)[:-9])
        until(strict.temporary_files)
        return caller

    with stall():
        for worker in (children := psutil.Process(strict.process.pid).children()):
            worker.suspend()  # else it would sweep up after its server
        strict.stop(signal.SIGKILL)
        for worker in children:
            worker.kill()
    assert strict.temporary_files()
    strict.start()
    assert not strict.temporary_files()
    caller = stall()
    strict.stop()
    assert problem(reply_to(caller), 503, "may have taken effect") == "stopping"
    assert list(strict.temporary.iterdir()) == []
    strict.start()


def test_the_soak_in_short(tmp_path):
    assert soak(tmp_path, seconds=6, callers=50)["replies"]["left"]
