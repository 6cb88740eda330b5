"""The command line, against a real server."""

import io
import json
import os
import signal
import subprocess

import httpx
import pandas as pd
import pytest

from tests.support.machine import FITSERVE, free_port, until
from tests.support.server import KEY
from tests.support.tables import churn_frame


@pytest.fixture
def run(server, tmp_path):
    churn_frame().rename(columns={"spend": "[red]\x1b[31m"}).to_csv(
        tmp_path / "data.csv", index=False
    )

    def run(line, code=0, **env):
        env = os.environ | {"FITSERVE_URL": server.url, "FITSERVE_KEY": KEY, "COLUMNS": "120"} | env
        done = subprocess.run(
            [FITSERVE, *line.split()], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr and ("\x1b" not in done.stdout or "predict" in line)
        return done.stderr if code else done.stdout

    return run


def test_from_a_file_to_predictions(run, server, tmp_path):
    shown = run("train data.csv --target churn --name cli -p C=10 -s scaling=minmax --cv 3")
    metrics = server.json("/metrics", model="cli:1")
    assert "cli:1" in shown and f"{metrics['auc']:.4g}" in shown
    assert json.loads(run("metrics cli --json")) == metrics
    assert "At the threshold 0.3 for yes" in run("metrics cli --threshold 0.3")
    card = json.loads(run("models cli --json"))
    assert (card["hyperparameters"]["C"], card["options"]["scaling"]) == (10, "minmax")
    assert "[red]" in run("models cli") and "cli:1" in run("models") and "cli:1" in run("jobs")
    scored = pd.read_csv(io.StringIO(run("predict cli data.csv")))
    assert [row["prediction"] for row in json.loads(run("predict cli data.csv --json"))] == [
        *scored.prediction
    ]
    run("predict cli data.csv -o out.parquet")
    assert (tmp_path / "out.parquet").read_bytes().startswith(b"PAR1")


def test_one_row(run, server, churn):
    line = f"predict {churn} -v age=30 -v plan=pro -v spend=9.5"
    expected = server.predict(churn, [[30, "pro", 9.5]])
    assert json.loads(run(f"{line} --json")) == expected
    assert f"predicts {expected['predictions'][0]}" in run(line)


def test_a_scored_files_warnings_are_counted(server, churn, tmp_path):
    churn_frame(20).assign(plan="P").to_csv(file := tmp_path / "new.csv", index=False)
    env = os.environ | {"FITSERVE_URL": server.url, "FITSERVE_KEY": KEY}
    done = subprocess.run([FITSERVE, "predict", churn, file], env=env, capture_output=True)
    assert b"20 cells of 'plan'" in done.stderr and len(done.stdout.splitlines()) == 21


def test_jobs(run, server):
    job = json.loads(
        run("train data.csv -t churn --model-type mlp -p epochs=100000 --no-wait --json")
    )
    assert "Cancelled" in run(f"jobs {job['id']} --cancel")
    assert "cancelled" in run(f"jobs {job['id']}", 1)


def test_exit_codes(run):
    assert "Did you mean 'churn'" in run("train data.csv --target chrun", 1)
    assert "no model 'nobody'" in run("metrics nobody", 1)
    assert "FITSERVE_KEY" in run("models", 1, FITSERVE_KEY="")
    assert "absent.csv" in run("train absent.csv --target y", 2)
    assert "FITSERVE_STORE" in run("key", 1)
    assert "NAME=VALUE" in run("train data.csv -t churn -p C", 2)
    assert "FITSERVE_URL" in run("models", 3, FITSERVE_URL=f"http://127.0.0.1:{free_port()}")


def test_the_demo(tmp_path):
    port, log = free_port(), tmp_path / "log"
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with log.open("w") as output:
        demo = subprocess.Popen(
            [FITSERVE, "demo", "--port", str(port)], cwd=tmp_path, env=env, stdout=output
        )
    try:
        until(lambda: "trained" in log.read_text())
        models = httpx.get(f"http://127.0.0.1:{port}/models").json()["items"]
        assert [model["ref"] for model in models] == ["diabetes:1", "iris:1", "cancer:1"]
    finally:
        demo.send_signal(signal.SIGINT)
        demo.wait(60)
    assert list(tmp_path.iterdir()) == [log]


def test_gates_have_an_exit_code_of_their_own(run, tmp_path):
    assert "at least 0.99" in run("train data.csv -t churn --name gated -p C=1 --min auc=0.99", 4)
    assert "gated:2" in run("retrain gated -p C=2 --min auc=0.6 --max log_loss=1")
    assert "at most 0.01" in run("evaluate gated data.csv --max log_loss=0.01", 4)
    assert "no r2" in run("metrics gated --min r2=0.5", 2)
    assert "Neither" in run("compare gated:1 gated:2 --require better", 4)
    table = pd.read_csv(tmp_path / "data.csv")
    table.assign(age=table.age * 12).to_csv(tmp_path / "months.csv", index=False)
    assert "drifted" in run("drift gated months.csv --fail", 4)
    assert "gated:1" in run("alias gated:prod 1") and "moved" in run("alias gated:prod")
    assert "no earlier" in run("alias gated:prod --back", 2)
