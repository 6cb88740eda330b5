"""A real table of 337,000 rows, through every route that takes a file, the client and the shell."""

import os
import subprocess
import warnings
from functools import partial

import pandas as pd

import fitserve as python_client
from benchmarks.big_table import timed
from benchmarks.harness import BIN, WORK, Row, alternate
from benchmarks.servers import curl, fitserve, get, upload
from benchmarks.tables import flights
from tests.support.server import KEY

REPORTS = "metrics", "diagnostics", "plots/residuals.png", "export.onnx", "export.sql"


def other_routes(ours, table):
    model, form = f"/models/{table.ref('auto')}", {"file": f"@{table.path}"}
    for path, fields in (("evaluate", {"include_seen": "true"}), ("drift", {})):
        seconds = timed(partial(curl, ours, f"{model}/{path}", form | fields))
        yield Row(f"flights, `auto`, `/{path}` of the file", "", seconds, None, "s")
    seconds = {path: timed(partial(get, ours, f"{model}/{path}")) for path in REPORTS}
    print(seconds)
    yield Row("flights, `auto`, its slowest report or export", "", max(seconds.values()), None, "s")


def other_ways_in(ours, table):
    """Beside curl with the same file."""
    url, ref, frame = ours.at(""), table.ref("linear"), pd.read_csv(table.path)
    client, env = python_client.Client(url, KEY), {"FITSERVE_URL": url, "FITSERVE_KEY": KEY}
    warnings.simplefilter("ignore", python_client.FitserveWarning)  # of levels that it never saw
    fields = {"target": table.target, "model_type": "linear"}

    def shell(*arguments):
        command = [BIN / "fitserve", *arguments]
        subprocess.run(command, env=os.environ | env, check=True, capture_output=True)

    scored = WORK / "out.csv"
    by_work = {
        "training": (
            partial(table.train, ours, "linear"),
            lambda: client.train(frame, **fields).metrics(),
            partial(shell, "train", table.path, "--target", table.target, "--model-type", "linear"),
        ),
        "scoring": (
            partial(
                curl, ours, "/predict/file", {"file": f"@{table.path}", "model": ref}, "-o", scored
            ),
            lambda: client.model(ref).predict(frame),
            partial(shell, "predict", ref, table.path, "--output", scored),
        ),
    }
    for work, sides in by_work.items():
        by_curl, *others = alternate({side: partial(timed, side) for side in sides}).values()
        for way, seconds in zip(("a pandas frame", "the command line"), others, strict=True):
            yield Row(f"flights, `linear`, {work} from {way}", "curl", seconds, by_curl, "s")


def run():
    table = flights()
    with fitserve(core=None) as ours:
        upload(ours, table.path)
        sides = {"ours": partial(timed, partial(upload, ours, table.path))}
        sides["theirs"] = lambda: table.script("read")[0]
        yield Row("flights, `/datasets`", "`pandas.read_csv`", *alternate(sides).values(), "s", 0.5)
        yield table.training(ours, "linear", 4)
        yield table.scoring(ours, "linear", 5)
        yield from other_ways_in(ours, table)
        yield table.training(ours, "auto", rounds=1)
        yield table.scoring(ours, "auto", rounds=1)
        yield from other_routes(ours, table)
