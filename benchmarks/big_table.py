"""Large CSV files, made once, and the peak memory of the processes that work on them."""

import threading
import time
from contextlib import suppress

import numpy as np
import polars as pl
import psutil

from benchmarks.harness import WORK


def _tables(levels, seed):
    """25 numbers, a category for each entry of `levels`, and a yes-or-no `y`."""
    random = np.random.default_rng(0)
    weights, effects = random.normal(size=25) / 4, [random.normal(size=k) / 2 for k in levels]
    random = np.random.default_rng(seed) if seed else random

    def table(rows):
        x = random.normal(size=(rows, 25))
        codes = [random.integers(0, k, rows) for k in levels]
        score = x @ weights + sum(e[c] for e, c in zip(effects, codes, strict=True))
        return pl.DataFrame(x.round(4), [f"x{i}" for i in range(25)]).with_columns(
            *(("level" + pl.Series(c).cast(pl.String)).alias(f"c{i}") for i, c in enumerate(codes)),
            y=np.where(score + random.logistic(size=rows) > 0, "yes", "no"),
        )

    return table


def big_csv(rows, levels=(3, 5, 8, 12, 20), seed=0):
    path = WORK / f"table-{rows}-{max(levels)}-{seed}.csv"
    if not path.exists():
        table = _tables(levels, seed)
        with (part := path.with_suffix(".part")).open("wb") as file:
            for start in range(0, rows, 250_000):
                table(min(250_000, rows - start)).write_csv(file, include_header=start == 0)
        part.rename(path)
    return path


def big_parts(count, rows, first=0):
    return (big_csv(rows, seed=1 + number) for number in range(first, count))


def family_memory(process, with_parent=True):
    """MB held by a process and its children, with shared pages counted once."""
    total = 0
    for each in [process] * with_parent + process.children(recursive=True):
        with suppress(psutil.Error):
            total += each.memory_full_info().pss
    return total / 2**20


def peak_memory(process, work, every=0.01, with_parent=True):
    peaks, done = [0], threading.Event()

    def watch():
        while not done.wait(every):
            with suppress(psutil.Error):
                peaks.append(family_memory(process, with_parent))

    (watcher := threading.Thread(target=watch)).start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return max(peaks)


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def settle(process):
    """Wait until a server's workers have done their imports."""
    for _ in range(60):
        if sum(each.cpu_percent(0.1) for each in process.children()) == 0:
            return
