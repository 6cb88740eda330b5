"""`fitserve demo`."""

import json
import os
import socket
import threading
import time
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Annotated

import httpx
import typer

from app.cli import server
from app.web.files import EXAMPLES


def demo(port: Annotated[int, typer.Option(min=1, max=65535)] = 8000) -> None:
    """Start a throw-away server, without keys, and train the bundled examples on it."""
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", port)) == 0:  # else the examples would go to that server
            server.stop(f"Port {port} is in use. Choose another with --port.", 1)
    for name in [name for name in os.environ if name.upper().startswith("FITSERVE_")]:
        del os.environ[name]  # a demo must never touch a real database
    with TemporaryDirectory(prefix="fitserve-demo-") as store:
        os.environ |= {"FITSERVE_STORE": store, "FITSERVE_ACCESS_LOG": "0"}
        threading.Thread(
            target=_train_examples, args=[f"http://127.0.0.1:{port}"], daemon=True
        ).start()
        server.serve(port=port, no_auth=True)


def _train_examples(url: str) -> None:
    with httpx.Client(base_url=url, timeout=None, trust_env=False) as client:
        while True:
            with suppress(httpx.TransportError):
                client.get("/health")
                break
            time.sleep(0.2)
        for example in json.loads((EXAMPLES / "index.json").read_text()):
            files = {"file": (EXAMPLES / example["file"]).read_bytes()}
            fields = {"target": example["target"], "wait": 300, **example["demo"]}
            client.post("/train", files=files, data=fields).raise_for_status()
    typer.echo(
        f"\nThe examples are trained. Open {url}/#/models. Ctrl-C ends the demo and erases it.\n"
    )
