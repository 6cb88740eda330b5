"""From upload to metrics, beside a pandas and scikit-learn script; and what a server costs idle."""

import subprocess
from functools import partial

import psutil

from benchmarks.big_table import big_csv, family_memory, peak_memory, settle, timed
from benchmarks.harness import PEERS, WORK, Row, alternate, peer
from benchmarks.servers import LOGISTIC, fitserve, get, mlserver, route, train

SCRIPT = "pandas + scikit-learn script"


def to_metrics(served, file, **fields):
    return get(served, "/metrics", model=train(served, file, **LOGISTIC | fields)["model"])["auc"]


def script(file, model="logistic"):
    command = [peer("sklearn") / "python", PEERS / "script.py", file, model]
    return subprocess.Popen(command, cwd=WORK, stdout=subprocess.PIPE)


def script_auc(file, model="logistic"):
    return float(script(file, model).communicate()[0])


def server_peak(file, settings=None, **fields):
    with fitserve(core=None, **settings or {}) as served:
        settle(served.process)
        return peak_memory(served.process, partial(to_metrics, served, file, **fields))


def run():
    large, small = big_csv(1_000_000), big_csv(500)
    with fitserve(core=None) as ours:
        settle(ours.process)
        for work, file, target in (("1M-row CSV", large, 4), ("500-row CSV", small, 5)):
            assert abs(to_metrics(ours, file) - script_auc(file)) < 1e-3
            sides = {"ours": partial(to_metrics, ours, file), "theirs": partial(script_auc, file)}
            seconds = alternate({name: partial(timed, side) for name, side in sides.items()})
            yield Row(f"{work}, upload to metrics", SCRIPT, *seconds.values(), "s", target)
    process = script(large)
    theirs = peak_memory(psutil.Process(process.pid), process.communicate)
    yield Row("1M-row CSV, peak memory", SCRIPT, server_peak(large), theirs, "MB", 1)

    def idle(start):
        with start() as served:
            settle(served.process)
            return served.start_seconds, family_memory(served.process)

    starts = {"ours": fitserve, "MLServer": partial(mlserver, False)}
    starts["FastAPI + scikit-learn"] = partial(route, "plain_route")
    found = alternate({name: partial(idle, start) for name, start in starts.items()}, 1)
    for name in list(found)[1:]:
        yield Row("Start-up", name, found["ours"][0], found[name][0], "s")
        yield Row(
            "Idle memory, with two warm workers", name, found["ours"][1], found[name][1], "MB"
        )
