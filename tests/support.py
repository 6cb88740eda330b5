"""Real servers, tables and shortcuts for the tests."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import pandas as pd
import psutil
import pytest

from app.settings import Limits
from app.tables.options import ReadOptions
from app.tables.table import read_table
from app.training.plan import make_plan
from app.training.progress import Progress
from app.training.spec import TrainSpec
from app.training.train import train

ROOT = Path(__file__).parents[1]
FITSERVE = str(Path(sys.executable).parent / "fitserve")
KEY = "test-key"


def need(present, what):
    """Skip where something is absent, but fail in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return present


def program(name, *folders):
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, folders)])
    return need(shutil.which(name, path=path), f"the program {name}")


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    need(path.exists(), "the reference data in ../shared")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"not true within {seconds} s"
        time.sleep(0.05)
    return result


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url).status_code < 500


def as_bytes(table):
    if isinstance(table, pd.DataFrame):
        table = table.to_csv(index=False)
    if isinstance(table, Path):
        return table.read_bytes()
    return table.encode() if isinstance(table, str) else table


def read(table, limits=None, **options):
    with TemporaryDirectory() as folder:
        path = Path(folder, "table")
        path.write_bytes(as_bytes(table))
        return read_table(path, ReadOptions.parse(options), limits or Limits())


def plan(table, target="y", read_options=None, **fields):
    spec = TrainSpec.parse({"target": target, **fields})
    return make_plan(read(table, **read_options or {}), spec, Limits(), None)


def fit(table, target="y", **fields):
    """Train in this process."""
    return train(plan(table, target, **fields), Progress())


def estimates(trained):
    return np.array([term["estimate"] for term in trained.report["coefficients"]["terms"]])


def codes(findings):
    return {each["code"]: each["columns"] for each in findings}


def frame(x, y):
    return pd.DataFrame(x, columns=[f"x{i}" for i in range(x.shape[1])]).assign(y=y)


def classes_frame(rows=300, columns=4, classes=2, seed=0, strength=1.0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns))
    scores = x @ random.normal(size=(columns, classes)) * strength
    return frame(x, (scores + random.gumbel(size=scores.shape)).argmax(axis=1))


def churn_frame(rows=400, seed=0):
    random = np.random.default_rng(seed)
    age, plans = random.integers(18, 80, rows), random.choice(["basic", "pro", "team"], rows)
    spend = random.normal(50, 15, rows).round(2)
    score = (45 - age) / 12 + (plans == "basic") + (spend - 50) / 30 - 1
    churn = np.where(score + random.logistic(size=rows) > 0, "yes", "no")
    return pd.DataFrame({"age": age, "plan": plans, "spend": spend, "churn": churn})


def slow_job():
    """A small upload whose fit runs until it is stopped."""
    table = classes_frame(2000, 20) * ([1e6] + [1] * 20)
    endless = '{"solver": "sag", "max_iter": 1000000000, "tol": 1e-300}'
    return {"table": table, "scaling": "none", "hyperparameters": endless, "wait": 0}


class Server:
    """`fitserve serve` in a process of its own."""

    def __init__(self, folder, *arguments, env=None, **settings):
        self.folder, self.arguments, self.port = Path(folder), arguments, free_port()
        self.store = self.folder / "store"
        self.url, self.log = f"http://127.0.0.1:{self.port}", self.folder / f"{self.port}.log"
        settings = {"store": self.store, "api_keys": KEY, "predict_keys": "predict-key"} | settings
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("FITSERVE_")}
        self.env |= {f"FITSERVE_{name.upper()}": str(value) for name, value in settings.items()}
        self.env |= env or {}
        self.client = httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {KEY}"}, timeout=120
        )
        self.get, self.post = self.client.get, self.client.post
        self.put, self.delete = self.client.put, self.client.delete

    def launch(self):
        command = [FITSERVE, "serve", "--port", str(self.port), *self.arguments]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command, env=self.env, cwd=self.folder, stdout=log, stderr=log
            )
        return self

    def ready(self):
        until(lambda: self.process.poll() is not None or answers(f"{self.url}/health"))
        assert self.process.poll() is None, self.log.read_text()
        return self

    def start(self):
        return self.launch().ready()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(60)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def workers(self):
        children = psutil.Process(self.process.pid).children(recursive=True)
        return [child for child in children if is_worker(child)]

    def upload(self, path, table, filename="table.csv", headers=None, **fields):
        files = {"file": (filename, as_bytes(table))}
        return self.post(path, files=files, data=fields, headers=headers)

    def submit(self, table, target="y", **fields):
        return self.upload("/train", table, **{"target": target, "wait": 100} | fields)

    def train(self, table, target="y", **fields):
        reply = self.submit(table, target, **fields)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def json(self, path, **parameters):
        reply = self.get(path, params=parameters)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def predict(self, model, rows, **fields):
        reply = self.post("/predict", json={"model": model, "rows": rows, **fields})
        assert reply.status_code == 200, reply.text
        return reply.json()

    def start_slow_job(self):
        path = self.submit(**slow_job()).headers["Location"]
        until(lambda: self.json(path)["stage"] == "fitting")
        return path

    def files(self, folder):
        return sorted((self.store / folder).glob("*"))


def is_worker(process):
    with suppress(psutil.Error):
        return process.nice() > os.nice(0) and process.status() != psutil.STATUS_ZOMBIE


def problem(reply, status, *mentions):
    """Check that the reply is this problem, and that its detail mentions these."""
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    body = reply.json()
    assert set(body) == {"status", "title", "code", "detail"}
    assert body["status"] == status
    for mention in mentions:
        assert mention in body["detail"]
    return body["code"]
