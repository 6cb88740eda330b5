"""What the checks for leaks, repeated keys, known rows and far values cost."""

from functools import partial

from benchmarks.big_table import timed
from benchmarks.harness import BIN, PEERS, Row, alternate
from benchmarks.load import rates
from benchmarks.servers import X, fitserve, keyed, teach
from benchmarks.tables import ames, flights, synthetic, telco

WITHOUT = {"command": [BIN / "python", PEERS / "without_checks.py"]}
PEER = "fitserve, unchecked"


def run():
    with fitserve(core=None) as ours, fitserve(core=None, **WITHOUT) as unchecked:
        for table, model_type, rounds in (
            (telco(), "auto", 3),
            (ames(), "auto", 5),
            (telco(), "logistic", 15),
            (ames(), "linear", 15),
            (flights(), "linear", 7),
            (synthetic(1_000_000, "1M rows"), "logistic", 7),
        ):
            jobs = [partial(table.train, each, model_type) for each in (ours, unchecked)]
            assert jobs[0]() == jobs[1]()
            seconds = alternate({job: partial(timed, job) for job in jobs}, rounds)
            work = f"{table.name}, `{model_type}`, upload to metrics"
            yield Row(work, PEER, *seconds.values(), "s", 1 / 1.1)
    with fitserve() as ours, fitserve(**WITHOUT) as unchecked:
        teach(ours), teach(unchecked)
        found = rates({each.url: (each.url, keyed(X[:1])) for each in (ours, unchecked)}, 9)
        yield Row("One row", PEER, *found.values(), "req/s", 1 / 1.03)
