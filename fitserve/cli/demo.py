"""`fitserve demo`."""

import json
import os
import socket
import threading
import time
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from fitserve import Client, Unreachable
from fitserve.cli import server
from fitserve.cli.exits import stop


def demo(port: Annotated[int, typer.Option(min=1, max=65535)] = 8000) -> None:
    """Start a throw-away server, without keys, and train the bundled examples on it."""
    server.prefer_own_code()
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", port)) == 0:  # else the examples would go to that server
            stop(f"Port {port} is in use. Choose another with --port.", 1)
    for name in [name for name in os.environ if name.upper().startswith("FITSERVE_")]:
        del os.environ[name]  # a demo must never touch a real database
    with TemporaryDirectory(prefix="fitserve-demo-") as store:
        os.environ |= {"FITSERVE_STORE": store, "FITSERVE_ACCESS_LOG": "0"}
        threading.Thread(
            target=_train_examples, args=[f"http://127.0.0.1:{port}"], daemon=True
        ).start()
        server.serve(port=port, no_auth=True)


def _train_examples(url: str) -> None:
    import httpx

    from app.web.files import EXAMPLES

    # A transport of its own goes past any proxy that the environment names.
    with Client(url, progress=False, retries=0, transport=httpx.HTTPTransport()) as client:
        while True:
            with suppress(Unreachable):
                client.health()
                break
            time.sleep(0.2)
        for example in json.loads((EXAMPLES / "index.json").read_text()):
            client.train(EXAMPLES / example["file"], example["target"], **example["demo"])
    typer.echo(
        f"\nThe examples are trained. Open {url}/#/models. Ctrl-C ends the demo and erases it.\n"
    )
