"""Requests per second at /predict, beside other servers of the same model."""

from functools import partial
from tempfile import TemporaryDirectory

import httpx
import joblib
import numpy as np
import psutil
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import BIN, PEERS, WORK, Row, alternate, running
from benchmarks.load import wrk
from tests.support import Server, classes_frame, free_port


def run():
    table = classes_frame(5000, 30, strength=0.3).round(4)
    x = table.drop(columns="y")
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10, solver="newton-cg"))
    joblib.dump((pipeline.fit(x.to_numpy(), table.y), list(x)), WORK / "pipeline.joblib")
    port = free_port()
    plain = [BIN / "uvicorn", "plain_route:app", "--port", port, "--no-access-log"]
    url = f"http://127.0.0.1:{port}"
    with (
        TemporaryDirectory() as folder,
        Server(folder, access_log=0) as server,
        running(plain, f"{url}/docs", 0, PEERS, PIPELINE=str(WORK / "pipeline.joblib")),
    ):
        psutil.Process(server.process.pid).cpu_affinity([0])
        body = {
            "model": server.train(table, test_size=0)["model"],
            "rows": x[:1].to_dict("records"),
        }
        theirs = httpx.post(f"{url}/predict", json=body).json()["probabilities"]
        np.testing.assert_allclose(server.predict(**body)["probabilities"], theirs, atol=1e-6)
        rates = alternate({u: partial(wrk, f"{u}/predict", body) for u in (server.url, url)})
        yield Row("One keyed row", "FastAPI + scikit-learn", *rates.values(), "req/s", 3)
