"""Many callers over every route of the OpenAPI document, in bursts, some of whom leave.

python -m tests.system.soak [SECONDS [CALLERS [SEED]]]

A new route needs an entry in `Soak.callers`, unless it is a GET whose required parameters are
all in `Soak.values`.
"""

import gzip
import http.client
import json
import multiprocessing
import select
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import psutil

from tests.support.machine import until
from tests.support.server import KEY, Server
from tests.support.tables import as_bytes, classes_frame

HEADERS = {"Authorization": f"Bearer {KEY}"}
BURST_SECONDS = 3
HANG_SECONDS = 120
LEAVING_SHARE = 0.2
EXPECTED_REFUSALS = (404, 409, 429)
"""Callers delete what others ask for, ask for reports that a model lacks, and fill the queues."""
TABLE = classes_frame().round(3)
CSV = as_bytes(TABLE)
ROWS = TABLE.drop(columns="y").to_numpy().tolist()
LONG_CSV = as_bytes(classes_frame(20_000))
"""For the model of many classes, this is work for the long lane."""
MODELS = {
    "two": {"model_type": "logistic"},
    "descent": {"model_type": "logistic", "hyperparameters": '{"epochs": 5}'},
    "many": {"model_type": "logistic", "task": "classification"},
    "amount": {"model_type": "linear", "task": "regression"},
}


def form(table=CSV, **fields):
    return {"files": {"file": ("table.csv", table)}, "data": fields}


class Soak:
    def __init__(self, server):
        self.server, self.statuses, self.faults = server, Counter(), []
        for name, fields in MODELS.items():
            table = classes_frame(1500, classes=50, strength=0.3) if name == "many" else TABLE
            job = server.train(table, name=name, **fields)
        self.dataset = server.upload("/datasets", CSV).json()["id"]
        self.jobs, self.datasets, self.versions = [job["id"]], [], []
        document = server.json("/openapi.json")["paths"]
        self.routes = {
            f"{method.upper()} {path}": operation
            for path, operations in document.items()
            for method, operation in operations.items()
        }
        callers, known = self.callers(Random()), self.values(Random(), "")
        assert not (gone := callers.keys() - self.routes.keys()), f"no such routes: {gone}"
        for route in self.routes.keys() - callers.keys():
            is_plain = route.startswith("GET") and self._required(route).keys() <= known.keys()
            assert is_plain, f"{route} needs a caller in {__file__}"

    def values(self, random, route):
        """For the parameters that a route requires."""
        ref = random.choice([*MODELS, *self.versions[:1]])  # the oldest is about to be deleted
        ids = self.jobs[-20:] if "/jobs" in route else [self.dataset, *self.datasets[:1]]
        return {
            "ref": ref,
            "model": ref,
            "name": "two",
            "version": 1,
            "alias": random.choice(["a", "b"]),
            "id": random.choice(ids),
            "kind": random.choice(["roc", "confusion", "residuals", "coefficients", "drift"]),
            "format": random.choice(["png", "svg"]),
        }

    def callers(self, random):
        """Each gives httpx's arguments, and under `values` any parameters of its own choice."""
        rows = ROWS[: random.choice([1, 10, 300])] * random.choice([1] * 9 + [20])
        wait, is_long = random.choice([0, 0, 5]), random.random() < 0.2
        training = {"target": "y", "name": "made", "model_type": "logistic", "wait": wait}

        ids = random.choice([None, list(range(len(rows)))])
        as_csv = {"content": CSV, "headers": {"Content-Type": "text/csv"}}

        def infer():
            tensor = {"name": "x", "shape": [len(rows), 4], "datatype": "FP64", "data": rows}
            body = gzip.compress(json.dumps({"inputs": [tensor]}).encode(), 1)
            return {"content": body, "headers": {"Content-Encoding": "gzip"}}

        def oldest(made):
            with suppress(IndexError):
                return made.pop(0)
            return "none:1"

        return {
            "POST /train": lambda: form(**training),
            "POST /jobs": lambda: {"json": training | {"dataset_id": self.dataset}},
            "GET /jobs/{id}": lambda: {"params": {"wait": wait}},
            "POST /jobs/{id}/cancel": lambda: {"values": {"id": self.jobs[-1]}},
            "POST /datasets": form,
            "POST /datasets/{id}/reread": lambda: {"json": {"na_values": ["-1"]}},
            "DELETE /datasets/{id}": lambda: {"values": {"id": oldest(self.datasets)}},
            "POST /predict": lambda: {
                "json": {"model": random.choice([*MODELS]), "rows": rows, "ids": ids}
            },
            "POST /predict/file": lambda: form(
                LONG_CSV if is_long else CSV, model="many", format=random.choice(["csv", "parquet"])
            ),
            "POST /models/{ref}/evaluate": form,
            "POST /models/{ref}/drift": form,
            "POST /models/{ref}/retrain": lambda: (
                form(name="made", wait=wait) | {"values": {"ref": "two"}}
            ),
            "POST /compare": lambda: {"data": {"a": "two", "b": "descent:1"}},
            "POST /models/{name}/outcomes": lambda: {
                "json": {"ids": list(range(len(TABLE))), "outcomes": TABLE.y.tolist()}
            },
            "GET /models/{ref}/metrics": lambda: {
                "values": {"ref": "two"},
                "params": {"threshold": random.random(), "on": random.choice(["held_out", "live"])},
            },
            "POST /models/{ref}/versions": lambda: {
                "values": {"ref": random.choice(["descent", *self.versions[:1]])},
                "json": {"threshold": random.random()},
            },
            "DELETE /models/{ref}": lambda: {"values": {"ref": oldest(self.versions)}},
            "PUT /models/{name}/aliases/{alias}": lambda: {"json": {"version": 1}},
            "DELETE /models/{name}/aliases/{alias}": dict,
            "POST /models/{ref}/invocations": lambda: random.choice(
                [
                    {"json": {"inputs": rows}},
                    as_csv,
                ]
            ),
            "POST /v2/models/{ref}/infer": infer,
            "POST /v2/models/{name}/versions/{version}/infer": infer,
        }

    def _required(self, route):
        parameters = self.routes[route].get("parameters", [])
        return {each["name"]: each["in"] for each in parameters if each.get("required")}

    def call(self, route, random, leaves=False):
        """The reply's status, or None if the caller left."""
        asked = self.callers(random).get(route, dict)()
        values = self.values(random, route) | asked.pop("values", {})
        query = {x: values[x] for x, place in self._required(route).items() if place == "query"}
        method, path = route.format(**values).split()
        asked["params"] = query | asked.get("params", {})
        request = httpx.Request(method, self.server.url + path, **asked)
        body = request.read()
        with closing(connect(self.server.port)) as connection:
            try:
                if leaves and random.random() < 0.3:
                    body = body[: random.randint(0, len(body))]
                target = request.url.raw_path.decode()
                connection.request(method, target, body, {**request.headers, **HEADERS})
                if leaves:  # before the reply, or as it begins
                    select.select([connection.sock], [], [], random.expovariate(5))
                    self.statuses["left"] += 1
                    return None
                reply = connection.getresponse()
                content = reply.read()
            except (OSError, http.client.HTTPException) as error:
                self.faults.append(f"{route}: {error!r}")
                return None
        self.statuses[reply.status] += 1
        if reply.status < 300:
            self._note(route, content)
        elif reply.status not in EXPECTED_REFUSALS:
            self.faults.append(f"{route}: {reply.status} {content[:300]}")
        return reply.status

    def _note(self, route, content):
        if route in ("POST /train", "POST /jobs", "POST /models/{ref}/retrain"):
            self.jobs.append((job := json.loads(content))["id"])
            self.versions += filter(None, [job["model"]])
        elif route in ("POST /datasets", "POST /datasets/{id}/reread"):
            self.datasets.append(json.loads(content)["id"])
        elif route == "POST /models/{ref}/versions":
            self.versions.append(json.loads(content)["ref"])

    def prove_callers(self, random):
        """Every route must succeed once, or its caller tests only a refusal."""
        unproven = list(self.routes)
        for _ in range(60):
            if "POST /jobs/{id}/cancel" in unproven:
                self.call("POST /train", random)
            unproven = [route for route in unproven if (self.call(route, random) or 500) >= 300]
        assert not (unproven or self.faults), (unproven, self.faults[:5])

    def run(self, seconds, callers, seed):
        start = time.monotonic()

        def caller(number):
            random, routes = Random(f"{seed} {number}"), list(self.routes)
            while time.monotonic() - start < seconds:
                for _ in range(random.randint(1, 3)):
                    self.call(random.choice(routes), random, number < LEAVING_SHARE * callers)
                passed = time.monotonic() - start
                time.sleep(BURST_SECONDS - passed % BURST_SECONDS)

        with ThreadPoolExecutor(callers) as pool:
            list(pool.map(caller, range(callers)))

    def level(self):
        """What the server holds at rest, with every worker started."""
        server, process = self.server, psutil.Process(self.server.process.pid)
        for status in ("queued", "running"):
            until(lambda status=status: not server.json("/jobs", status=status)["items"], 300)
        with ThreadPoolExecutor(6) as pool:
            tables = [CSV] * 3 + [LONG_CSV] * 3

            def score(table):
                server.upload("/predict/file", table, headers={"Connection": "close"}, model="many")

            until(lambda: list(pool.map(score, tables)) and len(server.workers()) == 6)
        server.get("/health", headers={"Connection": "close"})
        time.sleep(1.5)  # the work of those who left has a second to end
        database = [each for each in process.open_files() if "fitserve.db" in each.path]
        return {
            "api_mb": process.memory_info().rss // 2**20,
            "workers_mb": sum(each.memory_info().rss for each in server.workers()) // 2**20,
            "open_files": process.num_fds() - len(database),  # those follow a pool of its own
            "temporary_files": len(server.temporary_files()),
        }


def connect(port):
    return http.client.HTTPConnection("127.0.0.1", port, timeout=HANG_SECONDS)


def steady_p99(port, seconds):
    """Of one-row predictions, 100 a second, in ms."""
    body, waits = json.dumps({"model": "two", "rows": ROWS[:1]}).encode(), []
    deadline = time.monotonic() + seconds
    with closing(connect(port)) as connection:
        while (start := time.monotonic()) < deadline:
            connection.request("POST", "/predict", body, HEADERS)
            reply = connection.getresponse()
            assert reply.read() and reply.status == 200
            waits.append(time.monotonic() - start)
            time.sleep(0.01)
    return round(1000 * float(np.percentile(waits, 99)), 2)


def soak(folder, seconds=300, callers=100, seed=0):
    """Checks all but the time, which a busy machine would spoil, and gives the figures."""
    small_caches = {"cache_mb": 1, "report_cache_mb": 4}  # full by the time of the first level
    # The steady caller has a process of its own, so that it doesn't wait for the others' threads.
    apart = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with Server(folder, job_workers=2, **small_caches) as server, apart:
        load = Soak(server)
        load.prove_callers(Random(seed))
        load.run(seconds / 15, callers, f"warm {seed}")
        before = load.level()
        idle = apart.submit(steady_p99, server.port, seconds / 15).result()
        steady = apart.submit(steady_p99, server.port, seconds)
        load.run(seconds, callers, seed)
        figures = {"idle_p99_ms": idle, "p99_ms": steady.result(), "replies": dict(load.statuses)}
        figures |= {"before": before, "after": (after := load.level())}
        failed = server.json("/jobs", status="failed")["items"]
    errors = [line for line in server.log.read_text().splitlines() if '"level": "error"' in line]
    assert not (load.faults or failed or errors), (load.faults[:5], failed[:2], errors[:2])
    assert after["temporary_files"] == 0 and after["open_files"] <= before["open_files"], figures
    assert all(after[name] < 1.25 * before[name] for name in ("api_mb", "workers_mb")), figures
    return figures


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        print(found := soak(Path(temporary), *map(int, sys.argv[1:])))
    print(f"p99 is {(ratio := found['p99_ms'] / found['idle_p99_ms']):.1f} times its idle figure")
    sys.exit(ratio >= 20)
