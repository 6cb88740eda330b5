"""Sends jobs through real servers while their processes are killed, then checks nothing is lost.

python -m tests.support.drill postgres|sqlite JOBS KILLS
"""

import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from tempfile import TemporaryDirectory

import httpx
import psutil

from tests.support.cluster import S3, Dask
from tests.support.machine import until
from tests.support.postgres import Postgres
from tests.support.server import Server
from tests.support.tables import churn_frame

TABLE = churn_frame()
KINDS = [
    {},
    {"search": '{"C": [0.1, 1, 10]}'},
    {"model_type": "mlp", "hyperparameters": '{"epochs": 400}'},
]


class Drill:
    def __init__(self, stack, folder, kind):
        settings, self.others = {"lease_seconds": 5}, []
        if kind == "postgres":
            s3 = stack.enter_context(S3(folder))
            dask = stack.enter_context(Dask(folder, s3.client_env, nanny=False))
            settings |= {"env": s3.client_env, "store": s3.store, "dask_scheduler": dask.address}
            settings["database_url"] = stack.enter_context(Postgres()).new_database()
            self.others = [dask.scheduler, *dask.workers]
        self.servers = [Server(folder, **settings).launch() for _ in range(2 if self.others else 1)]
        for server in self.servers:
            stack.callback(server.stop)
            server.ready()
        self.random, self.kills = random.Random(0), Counter()

    def revive(self):
        """As a supervisor would. Dask workers leave when their scheduler does."""
        for each in self.servers + self.others:
            if each.process.poll() is not None:
                each.launch()

    def kill_one(self):
        victim = self.random.choice(self.servers + self.others)
        with suppress(psutil.Error):
            process, name = psutil.Process(victim.process.pid), "server"
            if victim in self.others:
                name = f"dask {victim.command[1]}"
            if (children := process.children()) and self.random.random() < 0.4:
                process, name = (
                    max(children, key=lambda child: child.memory_info().rss),
                    "fit process",
                )
            process.kill()
            self.kills[name] += 1

    def ask(self, request):
        """Retry on any server until one answers."""

        def once():
            with suppress(httpx.TransportError):
                if (reply := request(random.choice(self.servers))).status_code != 503:
                    assert reply.is_success, reply.text
                    return reply.json()
            return None

        return until(once, 120)

    def submit(self, number):
        fields = {"name": f"m{number % 5}", "wait": 0, **KINDS[number % len(KINDS)]}
        key = {"Idempotency-Key": f"job {number}"}
        return self.ask(lambda server: server.submit(TABLE, "churn", headers=key, **fields))["id"]

    def listing(self, path):
        return self.ask(lambda server: server.get(path, params={"limit": 1000}))["items"]

    def run(self, jobs, kills, pause):
        with ThreadPoolExecutor(jobs) as pool:
            submitted = []
            for turn in range(1, 10 * kills):
                due = min(jobs, jobs * turn // kills)
                submitted += [pool.submit(self.submit, n) for n in range(len(submitted), due)]
                self._pass(self.random.uniform(0.1, 0.3) * pause)
                self.kill_one()
                self._pass(0.8 * pause)
                if self.kills.total() >= kills and due == jobs:
                    break
            until(lambda: self.revive() or all(each.done() for each in submitted), 180)
        accepted = {each.result() for each in submitted}
        until(
            lambda: self.revive() or all(job["finished_at"] for job in self.listing("/jobs")), 600
        )
        return self._check(accepted, jobs)

    def _pass(self, seconds):
        for _ in range(10):
            time.sleep(seconds / 10)
            self.revive()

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
            assert self.ask(
                lambda server, model=model: server.post("/predict", json=model["example"])
            )["predictions"]
            assert (
                self.ask(lambda server, model=model: server.get(f"/models/{model['ref']}/metrics"))[
                    "auc"
                ]
                > 0.6
            )
        retried = sum(job["attempts"] > 1 for job in jobs)
        return {"jobs": count, "succeeded": len(succeeded), "retried": retried, "kills": self.kills}


def drill(kind, jobs, kills, pause=4):
    with TemporaryDirectory() as folder, ExitStack() as stack:
        return Drill(stack, folder, kind).run(jobs, kills, pause)


if __name__ == "__main__":
    print(drill(sys.argv[1], *map(int, sys.argv[2:])))
