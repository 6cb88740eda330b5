"""A real server, and checks of its replies."""

import json
import os
import signal
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from tests.support.machine import FITSERVE, answers, free_port, until
from tests.support.tables import as_bytes, classes_frame, linear_unless_asked

KEY = "test-key"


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
        settings.setdefault("job_workers", 1)  # each takes seconds to warm up
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("FITSERVE_")}
        self.env |= {f"FITSERVE_{name.upper()}": str(value) for name, value in settings.items()}
        self.temporary = self.folder / f"{self.port}.tmp"
        self.temporary.mkdir(parents=True)
        self.env |= {"TMPDIR": str(self.temporary)} | (env or {})
        self.client = httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {KEY}"}, timeout=120
        )
        self.get, self.post = self.client.get, self.client.post
        self.put, self.delete = self.client.put, self.client.delete

    def launch(self, *wrapper):
        command = [*wrapper, FITSERVE, "serve", "--port", str(self.port), *self.arguments]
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

    def submit(self, table, target="y", headers=None, **fields):
        fields = linear_unless_asked(fields)
        fields = {k: json.dumps(v) if isinstance(v, dict) else v for k, v in fields.items()}
        return self.upload(
            "/train", table, headers=headers, **{"target": target, "wait": 100} | fields
        )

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

    def temporary_files(self):
        """Of requests and tasks: those in the processes' folders, and uploads on their way."""
        found = (Path(top, x) for top, _, names in os.walk(self.temporary) for x in names)
        return [*found, *self.store.glob("*/*.part")]

    def files(self, folder):
        return sorted((self.store / folder).glob("*"))


def is_worker(process):
    with suppress(psutil.Error):
        return process.nice() > os.nice(0) and process.status() != psutil.STATUS_ZOMBIE


@contextmanager
def memory_growth(server, workers=True):
    """Gives a function: the most that any one of the server's processes grew by meanwhile."""
    root, first, growth = psutil.Process(server.process.pid), {}, [0]
    done = threading.Event()

    def look():
        for each in [root, *root.children()] if workers else [root]:
            with suppress(psutil.Error):
                held = each.memory_info().rss
                growth.append(held - first.setdefault(each.pid, held))

    def watch():
        while not done.wait(0.02):
            look()

    look()
    (watcher := threading.Thread(target=watch)).start()
    try:
        yield lambda: max(growth)
    finally:
        done.set()
        watcher.join()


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
