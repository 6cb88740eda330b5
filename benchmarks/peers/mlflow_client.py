"""Sends one table in each of the ways that MLflow's scoring client has."""

import os
import pickle
import sys
from pathlib import Path

os.environ |= {"DO_NOT_TRACK": "1", "MLFLOW_DISABLE_TELEMETRY": "true"}

import pandas as pd
import requests
from mlflow.pyfunc.scoring_server import CONTENT_TYPE_PARQUET
from mlflow.pyfunc.scoring_server.client import ScoringServerClient

file = Path(sys.argv[1])
port, ref, columns = pickle.loads(file.read_bytes())
client, table = ScoringServerClient("127.0.0.1", port), pd.DataFrame(columns)
client.url_prefix += f"/models/{ref}"
client.ping()
layouts = {
    "a frame": table,
    "a frame without names": pd.DataFrame(table.to_numpy()),
    "an array": table.to_numpy(),
    "[N] arrays": {name: table[name].to_numpy() for name in table},
    "[N, 1] arrays": {name: table[[name]].to_numpy() for name in table},
}
answers = {name: dict(client.invoke(data)) for name, data in layouts.items()}
headers = {"Content-Type": CONTENT_TYPE_PARQUET}
reply = requests.post(f"{client.url_prefix}/invocations", table.to_parquet(), headers=headers)
file.write_bytes(pickle.dumps(answers | {"Parquet": reply.json()}))
