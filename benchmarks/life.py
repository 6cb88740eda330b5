"""What counting and keeping answers cost /predict, and matching outcomes among many answers."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import numpy as np

from benchmarks.big_table import settle, timed
from benchmarks.harness import BIN, PEERS, Row, alternate
from benchmarks.load import wrk
from benchmarks.servers import X, fitserve, get, keyed, post, teach
from benchmarks.tables import synthetic

ANSWERS, OUTCOMES = 10_000_000, 100_000
_ID = "printf('%08x', i * 2654435761 % 4294967296)"


def fill(served):
    """Through SQLite itself, which is quicker than ten million predictions."""
    with closing(sqlite3.connect(served.store / "fitserve.db", timeout=60)) as database, database:
        database.execute("PRAGMA cache_size = -1000000")
        database.execute(
            "WITH RECURSIVE n(i) AS "
            f"(SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < {ANSWERS - 1}) "
            f"INSERT INTO answers (model, id, at, scores) SELECT 'm:1', {_ID}, {time.time()}, "
            "(1 - i % 997 / 997.0) || ',' || (i % 997 / 997.0) FROM n"
        )


def run():
    uncounted = [BIN / "python", PEERS / "without_counting.py"]
    with fitserve() as ours, fitserve(command=uncounted) as plain:
        teach(ours), teach(plain)
        one, many = keyed(X[:1]), keyed(X[:1000])
        sides = {"plain": (plain, one), "counted": (ours, one)}
        sides["ids"] = ours, one | {"ids": ["{new id}"]}
        found = alternate({name: partial(wrk, x.url, body) for name, (x, body) in sides.items()}, 7)
        peer = "fitserve, not counting"
        yield Row(
            "One row, counted for drift", peer, found["counted"], found["plain"], "req/s", 0.95
        )
        yield Row(
            "One row with an id", "fitserve, without", found["ids"], found["counted"], "req/s", 0.8
        )
        found = alternate({x.url: partial(wrk, x.url, many) for x in (ours, plain)})
        yield Row(
            "1,000 rows, counted for drift", peer, *(1000 * x for x in found.values()), "rows/s"
        )
    with fitserve(core=None) as ours:
        teach(ours)
        fill(ours)
        settle(ours.process)
        job = partial(timed, partial(synthetic(500, "").train, ours, "logistic"))
        idle = max(job() for _ in range(10))
        random = np.random.default_rng(0)
        ids = [
            f"{i * 2654435761 % 2**32:08x}"
            for i in random.choice(ANSWERS, OUTCOMES, False).tolist()
        ]
        body = {"ids": ids, "outcomes": random.integers(2, size=OUTCOMES).tolist()}

        def match():
            assert post(ours, "/models/m/outcomes", body)["matched"] == OUTCOMES

        with ThreadPoolExecutor(1) as pool:
            matching, busy = pool.submit(timed, match), [job()]
            while not matching.done():
                busy.append(job())
        yield Row("100,000 outcomes among 10M answers", "", matching.result(), 10, "s", 1)
        seconds = timed(partial(get, ours, "/metrics", model="m", on="live"))
        yield Row("Their live metrics", "", seconds, 10, "s", 1)
        yield Row("Slowest small job meanwhile", "fitserve, idle", max(busy), idle, "s")
