"""Tables that don't fit in memory: beside Spark, beside our own fit in memory, and on Dask."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

import distributed
import numpy as np

from benchmarks.big_table import big_parts, peak_memory, settle, timed
from benchmarks.harness import WORK, Row, alternate, ask_peer
from benchmarks.servers import LOGISTIC, fitserve, get, post, upload
from tests.support.cluster import Dask

TIGHT = {"job_memory_mb": 1024, "job_workers": 1}
NEEDED_GB = 40


def job(served, ids, partitioned=True):
    """From stored files to the metrics."""
    queued = post(served, "/jobs", {"dataset_ids": ids, "target": "y", **LOGISTIC})
    while (done := get(served, f"/jobs/{queued['id']}", wait=300))["status"] in (
        "queued",
        "running",
    ):
        pass
    assert done["status"] == "succeeded", done
    assert (get(served, f"/models/{done['model']}")["partitions"] > 1) == partitioned
    return get(served, "/metrics", model=done["model"])["auc"]


@contextmanager
def cluster(cores):
    dask = Dask(WORK, nanny=False, workers=cores)
    for core, worker in enumerate(dask.workers):
        worker.command = ["taskset", "-c", str(core), *worker.command, "--memory-limit", "4GB"]
    with (
        dask,
        fitserve(core=None, dask_scheduler=dask.address, **TIGHT) as served,
        distributed.Client(dask.address, set_as_default=False) as client,
    ):
        client.wait_for_workers(cores)
        yield served, client


def task_and_reduction(client):
    """In ms: an empty task's round trip among many, and fetching and adding one gradient."""
    count, start = 1000, time.perf_counter()
    futures = client.map(np.ones, [80] * count, pure=False)
    with client.as_current():
        distributed.wait(futures)
    task = (time.perf_counter() - start) / count
    return 1000 * task, 1000 * timed(lambda: sum(client.gather(futures))) / count


def on_dask(parts):
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        sides = {}
        for cores in (1, 2):
            served, client = stack.enter_context(cluster(cores))
            run_job = partial(job, served, [upload(served, part) for part in parts])
            for warming in [pool.submit(run_job) for _ in range(cores)]:  # each worker leads one
                warming.result()
            sides[cores] = partial(timed, run_job)
        by_cores = alternate(sides, rounds=5)
        task, reduction = task_and_reduction(client)
    yield Row("5M rows on two one-core Dask workers", "one", by_cores[2], by_cores[1], "s", 1.6)
    yield Row("A Dask task", "", task, None, "ms")
    yield Row("Fetching and adding its result", "", reduction, None, "ms")


def run():
    assert shutil.disk_usage(WORK).free > NEEDED_GB * 2**30, f"{NEEDED_GB} GB of disk are needed"
    parts = list(big_parts(10, 500_000))
    with fitserve(core=None, **TIGHT) as tight, fitserve(core=None) as roomy:
        ids = {served.url: [upload(served, part) for part in parts] for served in (tight, roomy)}
        sides = {
            "tight": partial(timed, partial(job, tight, ids[tight.url])),
            "roomy": partial(timed, partial(job, roomy, ids[roomy.url], partitioned=False)),
        }
        seconds, auc = alternate(sides), job(tight, ids[tight.url])
    work = "5M rows in 1 GB, stored CSV parts to metrics"
    yield Row(work, "fitserve, in memory", *seconds.values(), "s", 1 / 1.5)
    theirs, spark_seconds = ask_peer(
        "spark", "spark_fit.py", ([str(parts[0])], list(map(str, parts)))
    )
    assert abs(theirs - auc) < 2e-3
    yield Row(work, "Spark MLlib, in 8 GB", seconds["tight"], spark_seconds, "s", 8)
    yield from on_dask(parts)

    with fitserve(core=None, **TIGHT) as served:
        ids = [upload(served, part) for part in parts]
        for part in big_parts(100, 500_000, first=10):
            ids.append(upload(served, part))
            part.unlink()
        settle(served.process)
        start = time.perf_counter()
        peak = peak_memory(served.process, partial(job, served, ids), every=0.25)
        large = time.perf_counter() - start
    yield Row(
        "50M rows in 1 GB", "10 × the 5M-row figure", large, 10 * seconds["tight"], "s", 10 / 12
    )
    yield Row("50M rows, the server's peak memory", "", peak, 1536, "MB", 1)
    for part in parts:
        part.unlink()
