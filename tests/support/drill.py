"""Sends jobs through real servers while their processes are killed, then checks nothing is lost.

python -m tests.support.drill postgres|sqlite KILLS
"""

import random
import re
import sys
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from tempfile import TemporaryDirectory

import httpx
import psutil

from tests.support.cluster import S3, Dask, listens
from tests.support.machine import until
from tests.support.postgres import Postgres
from tests.support.server import Server, is_worker
from tests.support.tables import churn_frame

TABLE = churn_frame()
KINDS = [
    {"model_type": "logistic"},
    {"search": '{"C": [0.1, 1, 10]}'},
    {"model_type": "mlp", "hyperparameters": '{"epochs": 200}'},
]


class Drill:
    def __init__(self, stack, folder, kind):
        settings, self.others = {"lease_seconds": 3}, []
        if kind == "postgres":
            s3 = stack.enter_context(S3(folder))
            env = s3.client_env | {"TMPDIR": str(folder)}
            dask = stack.enter_context(Dask(folder, env, nanny=False))
            settings |= {"env": s3.client_env, "store": s3.store, "dask_scheduler": dask.address}
            settings["database_url"] = stack.enter_context(Postgres()).new_database()
            self.others = [dask.scheduler, *dask.workers]
        self.servers = [Server(folder, **settings).launch() for _ in range(2 if self.others else 1)]
        for server in self.servers:
            stack.callback(server.stop)
            server.ready()
        self.random, self.kills = random.Random(0), Counter()
        self._reviving = threading.Lock()

    def revive(self):
        """As a supervisor would. Dask workers leave when their scheduler does."""
        with self._reviving:
            for each in self.servers + self.others:
                if each.process.poll() is not None:
                    each.launch()

    def victims(self):
        """By kind, the processes that are up and working. One that is starting has no work."""
        found = defaultdict(list)
        for each in self.servers + self.others:
            with suppress(psutil.Error):
                process = psutil.Process(each.process.pid)
                found["fit process"] += (fits := list(filter(is_worker, process.children())))
                if each in self.servers:
                    found["server"] += [process] * bool(listens(each.port))
                elif fits or each.command[1] == "scheduler":
                    found[f"dask {each.command[1]}"].append(process)
        return [(kind, process) for kind, processes in found.items() for process in processes]

    def count(self, *statuses):
        text = self.ask(lambda server: server.get("/ops/prometheus")).text
        counts = dict(re.findall(r'fitserve_jobs{status="(\w+)"} (\d+)', text))
        return sum(int(counts.get(status, 0)) for status in statuses)

    def ask(self, request):
        """Retry on any server until one answers."""

        def once():
            self.revive()
            with suppress(httpx.TransportError):
                if (reply := request(random.choice(self.servers))).status_code != 503:
                    assert reply.is_success, reply.text
                    return reply
            return None

        return until(once, 120)

    def submit(self, number):
        fields = {"name": f"m{number % 5}", "wait": 0, **KINDS[number % len(KINDS)]}
        key = {"Idempotency-Key": f"job {number}"}
        reply = self.ask(lambda server: server.submit(TABLE, "churn", headers=key, **fields))
        return reply.json()["id"]

    def listing(self, path):
        items, asked = [], {"limit": 1000}
        while asked.get("cursor", True):
            page = self.ask(lambda server: server.get(path, params=asked)).json()
            items, asked["cursor"] = items + page["items"], page["next"]
        return items

    def run(self, kills):
        """Rounds: see a job succeed, send more, and at a random moment kill up to three."""
        submitted, among_jobs = [], 0
        with ThreadPoolExecutor(20) as pool:

            def send():
                submitted.append(pool.submit(self.submit, len(submitted)))

            while self.kills.total() < kills:
                succeeded = self.count("succeeded")
                send()
                until(lambda least=succeeded: self.count("succeeded") > least, 300)
                victims = self.victims()
                most = min(self.random.randint(1, 3), len(victims), kills - self.kills.total())
                send(), send()
                time.sleep(self.random.uniform(0, 0.4))
                was_busy = self.count("queued", "running") or not submitted[-1].done()
                for kind, process in self.random.sample(victims, most):
                    with suppress(psutil.Error):
                        process.kill()
                        self.kills[kind] += 1
                        among_jobs += bool(was_busy)
            until(lambda: self.revive() or all(each.done() for each in submitted), 180)
        until(lambda: not self.count("queued", "running"), 600)
        found = self._check({each.result() for each in submitted}, len(submitted))
        return found | {"kills_while_jobs_were_unfinished": among_jobs}

    def _check(self, accepted, count):
        jobs, models = self.listing("/jobs"), self.listing("/models")
        assert (len(accepted), {job["id"] for job in jobs}) == (count, accepted)
        succeeded = [job for job in jobs if job["status"] == "succeeded"]
        assert sorted((job["id"], job["model"]) for job in succeeded) == sorted(
            (model["job_id"], model["ref"]) for model in models
        )
        assert len({model["ref"] for model in models}) == len(models)
        for job in jobs:
            assert job in succeeded or (job["error"]["code"], job["attempts"]) == (
                "worker_lost",
                3,
            ), job
        for model in models:
            row, path = model["example"], f"/models/{model['ref']}/metrics?max_points=2"
            assert self.ask(lambda server, row=row: server.post("/predict", json=row)).json()[
                "predictions"
            ]
            assert self.ask(lambda server, path=path: server.get(path)).json()["auc"] > 0.6
        retried = sum(job["attempts"] > 1 for job in jobs)
        return {"jobs": count, "succeeded": len(succeeded), "retried": retried, "kills": self.kills}


def drill(kind, kills):
    with TemporaryDirectory() as folder, ExitStack() as stack:
        return Drill(stack, folder, kind).run(kills)


if __name__ == "__main__":
    print(drill(sys.argv[1], int(sys.argv[2])))
