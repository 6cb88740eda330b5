"""fitserve and its peers, each serving the same logistic model from one core."""

import json
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import joblib
import numpy as np
import psutil
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import BIN, PEERS, WORK, peer, running
from tests.support.machine import free_port
from tests.support.server import KEY
from tests.support.tables import classes_frame

HEADERS = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
_CLIENT = httpx.Client(headers=HEADERS, timeout=310)
TABLE = classes_frame(5000, 30, strength=0.3).round(4)
LOGISTIC = {"model_type": "logistic"}
X = TABLE.drop(columns="y")


@dataclass
class Served:
    url: str
    process: psutil.Process
    start_seconds: float
    store: Path | None = None

    def at(self, path):
        return self.url.replace("/predict", path)

    def answers(self, body, path="/predict"):
        """Probabilities, or else predictions."""
        reply = _CLIENT.post(self.at(path), json=body).raise_for_status().json()
        if "outputs" in reply:
            return np.reshape(reply["outputs"][0]["data"], (-1, 2))
        return np.array(reply.get("probabilities") or reply["predictions"])


def records(x):
    return json.loads(x.to_json(orient="records", double_precision=15))


def keyed(x, model="m"):
    return {"model": model, "rows": records(x)}


def tensor(x):
    given = {
        "name": "x",
        "shape": x.shape,
        "datatype": "FP64",
        "data": x.to_numpy().ravel().tolist(),
    }
    return {"inputs": [given], "outputs": [{"name": "predict_proba"}]}


@cache
def pipeline():
    model = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10, solver="newton-cg"))
    return model.fit(X.to_numpy(), TABLE.y)


@contextmanager
def _serving(command, port, ready, path, core=0, **options):
    start, url = time.perf_counter(), f"http://127.0.0.1:{port}"
    with running(command, url + ready, core, **options) as process:
        yield Served(url + path, process, time.perf_counter() - start)


@contextmanager
def fitserve(core=0, command=(BIN / "fitserve",), **settings):
    """With default settings. `url` is /predict."""
    port = free_port()
    with TemporaryDirectory(dir=WORK) as store:
        settings |= {"store": store, "api_keys": KEY}
        env = {f"FITSERVE_{name.upper()}": str(value) for name, value in settings.items()}
        with _serving(
            [*command, "serve", "--port", port], port, "/health", "/predict", core, **env
        ) as served:
            served.store = Path(store)
            yield served


def curl(served, path, form, *options):
    """It streams a large file at little cost."""
    command = ["curl", "-sS", "--fail-with-body", "-H", f"Authorization: Bearer {KEY}", *options]
    command += [part for name, value in form.items() for part in ("-F", f"{name}={value}")]
    return json.loads(subprocess.check_output([*command, served.at(path)]) or "null")


def train(served, file, **fields):
    return curl(served, "/train", {"file": f"@{file}", "target": "y", "wait": 300} | fields)


def upload(served, file):
    return curl(served, "/datasets", {"file": f"@{file}"})["id"]


def teach(served, table=TABLE, name="m", **fields):
    table.to_csv(WORK / "small.csv", index=False)
    train(served, WORK / "small.csv", name=name, test_size=0, **LOGISTIC | fields)


def route(module, bin=BIN, model=None, file=None):
    port = free_port()
    if not file:
        joblib.dump((model or pipeline(), list(X)), file := WORK / "pipeline.joblib")
    command = [bin / "uvicorn", f"{module}:app", "--port", port, "--no-access-log"]
    return _serving(command, port, "/docs", "/predict", cwd=PEERS, PIPELINE=str(file))


def mlserver(batching):
    folder, port = WORK / f"mlserver-{'batching' if batching else 'plain'}", free_port()
    folder.mkdir(exist_ok=True)
    joblib.dump(pipeline(), folder / "model.joblib")
    settings = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, "gzip_enabled": False}
    settings |= {"http_port": port, "grpc_port": free_port(), "metrics_endpoint": None}
    model = {"name": "m", "implementation": "mlserver_sklearn.SKLearnModel"}
    model |= {"max_batch_size": 16, "max_batch_time": 0.002} if batching else {}
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(
        json.dumps(model | {"parameters": {"uri": "./model.joblib"}})
    )
    command = [peer("mlserver") / "mlserver", "start", folder]
    return _serving(command, port, "/v2/models/m/ready", "/v2/models/m/infer", cwd=folder)


def get(served, path, **parameters):
    reply = _CLIENT.get(served.at(path), params=parameters).raise_for_status()
    return reply.json() if "json" in reply.headers["content-type"] else reply.content


def post(served, path, body, method="POST"):
    return _CLIENT.request(method, served.at(path), json=body).raise_for_status().json()


def score(served, ref):
    """The held-out AUC, or R²."""
    metrics = get(served, "/metrics", model=ref)
    return metrics["auc"] if "auc" in metrics else metrics["r2"]


def wait_for(served, job):
    assert get(served, f"/jobs/{job['id']}", wait=300)["status"] == "succeeded"
