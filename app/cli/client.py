"""Calls to a server, with failures as one line and an exit code."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from app.cli import show
from app.cli.server import stop

REFUSED, UNREACHABLE = 1, 3


class Client:
    def __init__(self, url: str | None = None) -> None:
        self.url = url or os.environ.get("FITSERVE_URL") or "http://127.0.0.1:8000"
        key = os.environ.get("FITSERVE_KEY", "").strip()
        self._headers = {b"Authorization": f"Bearer {key}".encode()} if key else {}

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        timeout = httpx.Timeout(None, connect=10)
        try:
            url = self.url.rstrip("/") + path
            with httpx.stream(
                method, url, headers=self._headers, timeout=timeout, **options
            ) as reply:
                if not reply.is_success:
                    stop(_refusal(reply), REFUSED)
                yield reply
        except (httpx.TransportError, httpx.InvalidURL) as error:
            stop(
                f"No answer from {self.url} ({error}). Start a server, or set FITSERVE_URL.",
                UNREACHABLE,
            )

    def json(self, method: str, path: str, **options: Any) -> Any:
        with self.stream(method, path, **options) as reply:
            reply.read()
            return reply.json()

    @contextmanager
    def upload(self, path: str, file: Path, fields: dict[str, Any]) -> Iterator[httpx.Response]:
        data = {name: value for name, value in fields.items() if value is not None}
        with (
            show.progress() as bars,
            bars.open(file, "rb", description="Uploading") as content,
            self.stream("POST", path, files={"file": (file.name, content)}, data=data) as reply,
        ):
            bars.stop()
            yield reply

    def form(self, path: str, file: Path | None, fields: dict[str, Any]) -> Any:
        if file is None:
            return self.json("POST", path, data={k: v for k, v in fields.items() if v is not None})
        with self.upload(path, file, fields) as reply:
            reply.read()
            return reply.json()

    def follow(self, job: dict[str, Any]) -> dict[str, Any]:
        """The job, once it has ended."""
        with show.progress() as bars:
            bar = bars.add_task("Queued", total=1)
            while job["status"] in ("queued", "running"):
                stage = (job["stage"] or job["status"]).capitalize()
                bars.update(bar, completed=job["progress"], description=stage)
                job = self.json("GET", f"/jobs/{job['id']}", params={"wait": 0.5})
        return job


def _refusal(reply: httpx.Response) -> str:
    reply.read()
    if reply.status_code == 401:
        return "Set FITSERVE_KEY to a valid key. On the server, `fitserve key` prints it."
    if "problem+json" in reply.headers.get("content-type", ""):
        return show.plain(reply.json()["detail"])
    return f"The server answered {reply.status_code} {reply.reason_phrase}. Check FITSERVE_URL."
