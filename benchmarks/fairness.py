"""How long one caller waits while the server does something large for another."""

import json
import subprocess
import time
from functools import partial

import pandas as pd

from benchmarks.big_table import big_csv, settle
from benchmarks.harness import WORK, Row, alternate
from benchmarks.load import latencies
from benchmarks.servers import HEADERS, X, fitserve, keyed, mlserver, teach, tensor, train, wait_for


def longest_wait(served, small, large):
    (file := WORK / "large.json").write_text(json.dumps(large, separators=(",", ":")))
    command = ["curl", "-sSf", "-o", "/dev/null", "--data-binary", f"@{file}", served.url]
    command += [part for name, value in HEADERS.items() for part in ("-H", f"{name}: {value}")]
    return latencies(served.url, small, partial(subprocess.run, command, check=True))[1]


def run():
    table, one = big_csv(1_000_000), X[:1]
    with fitserve(core=None) as ours:  # its workers may use both cores
        teach(ours)
        settle(ours.process)
        ours.process.cpu_affinity([0])

        def p99(during):
            return latencies(ours.url, keyed(one), during)[0]

        def during_fit():
            job = train(ours, table, wait=0, cv=3, model_type="logistic")
            return p99(partial(wait_for, ours, job))

        def during_upload():
            jobs = []
            found = p99(lambda: jobs.append(train(ours, table, wait=0)))
            wait_for(ours, jobs[0])
            return found

        found = alternate(
            {
                "idle": partial(p99, partial(time.sleep, 2)),
                "fit": during_fit,
                "upload": during_upload,
            }
        )
        for work in ("fit", "upload"):
            yield Row(
                f"p99 during a 1M-row {work}",
                "fitserve, idle",
                found[work],
                found["idle"],
                "ms",
                0.1,
            )
    batch = pd.concat([X] * 28)  # 30 MB of numbers
    with fitserve() as ours, mlserver(batching=False) as theirs:
        teach(ours)
        arrays = {"model": "m", "rows": batch.to_numpy().tolist()}
        found = alternate(
            {
                "ours": partial(longest_wait, ours, keyed(one), arrays),
                "theirs": partial(longest_wait, theirs, tensor(one), tensor(batch)),
            }
        )
        yield Row("Longest wait during a 30 MB batch", "MLServer", *found.values(), "ms", 10)
