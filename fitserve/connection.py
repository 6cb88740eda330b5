"""Requests to one server: the key, typed errors, and the retries that are safe."""

import json
import random
import re
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import count
from typing import Any, Literal

import httpx

from fitserve import progress, wire
from fitserve.errors import FitserveError, Unreachable, error_of
from fitserve.options import Json
from fitserve.tables import Upload

Effect = Literal["none", "job", "prediction", "change"]
"""What a second arrival of the request would do. A job's key makes it harmless."""

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_LOST = (httpx.NetworkError, httpx.TimeoutException, httpx.RemoteProtocolError)
_REPEATED_AFTER: dict[Effect, tuple[tuple[int, ...], tuple[type[Exception], ...]]] = {
    "none": ((408, 429, 502, 503, 504), _LOST),
    "job": ((408, 429, 502, 503, 504), _LOST),
    "prediction": ((429, 503), _NEVER_SENT),  # one that was answered is counted in drift
    "change": ((429,), _NEVER_SENT),
}
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60
_KEY_HELP = "Set FITSERVE_KEY to a valid key. On the server, `fitserve key` prints it."


@dataclass
class Connection:
    url: str
    http: httpx.Client
    retries: int
    shows_progress: bool
    part_bytes: float

    @property
    def shown_url(self) -> str:
        """Without a password."""
        return re.sub(r"//[^/]*@", "//", self.url)

    def get(self, path: str, **query: Any) -> Json:
        return self.json("GET", path, "none", query=query)

    def content(self, path: str, **query: Any) -> bytes:
        with self.reply("GET", path, "none", query=query) as reply:
            return reply.content

    def json(self, method: str, path: str, effect: Effect, **request: Any) -> Json:
        with self.reply(method, path, effect, **request) as reply:
            try:
                return dict(reply.json()) if reply.content else {}
            except ValueError:
                raise self._foreign(reply) from None

    def items(self, path: str, **query: Any) -> Iterator[Json]:
        """Of every page."""
        page = self.get(path, **query)
        yield from page["items"]
        while page["next"]:
            page = self.get(path, **query, cursor=page["next"])
            yield from page["items"]

    @contextmanager
    def reply(
        self,
        method: str,
        path: str,
        effect: Effect,
        *,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        form: Mapping[str, Any] | None = None,
        upload: Upload | None = None,
        stream: bool = False,
    ) -> Iterator[httpx.Response]:
        headers = {"Idempotency-Key": uuid.uuid4().hex} if effect == "job" else {}
        if body is not None:
            headers["Content-Type"] = "application/json"
        try:
            with ExitStack() as stack:
                request = self.http.build_request(
                    method,
                    self.url + path,
                    params=wire.given(query or {}),
                    headers=headers,
                    content=None if body is None else json.dumps(wire.given(body)),
                    data=wire.as_form(form or {}),
                    files={"file": (upload.name, stack.enter_context(upload.open()))}
                    if upload
                    else {},
                )
                if upload and self.shows_progress:
                    request.stream = _WithBar(request)
                reply = stack.enter_context(closing(self._send(request, effect, stream)))
                if not reply.is_success:
                    raise self._refusal(reply)
                yield reply
        except (httpx.RequestError, httpx.InvalidURL) as error:
            hint = "Start a server, or set FITSERVE_URL."
            if isinstance(error, _LOST) and not isinstance(error, _NEVER_SENT):
                hint = "The request may have been carried out."
            raise Unreachable(
                "unreachable", f"No answer from {self.shown_url} ({error}). {hint}"
            ) from None

    def _send(self, request: httpx.Request, effect: Effect, stream: bool) -> httpx.Response:
        statuses, failures = _REPEATED_AFTER[effect]
        for attempt in count():
            if attempt >= self.retries:
                break
            pause = min(_FIRST_PAUSE * 2**attempt, _LONGEST_PAUSE)
            with suppress(*failures):
                reply = self.http.send(request, stream=stream)
                pause = _asked_pause(reply, pause)
                if reply.status_code not in statuses or pause > _LONGEST_PAUSE:
                    return reply
                reply.close()
            time.sleep(pause * random.uniform(1, 1.25))  # so that callers don't return together
        return self.http.send(request, stream=stream)

    def _refusal(self, reply: httpx.Response) -> FitserveError:
        reply.read()
        if "problem+json" not in reply.headers.get("content-type", ""):
            return self._foreign(reply)
        help = {"detail": _KEY_HELP} if reply.status_code == 401 else {}
        return error_of(reply.json() | help)

    def _foreign(self, reply: httpx.Response) -> FitserveError:
        answer = f"{self.shown_url} answered {reply.status_code} {reply.reason_phrase}"
        detail = f"{answer}, and not as fitserve does. Check FITSERVE_URL and FITSERVE_KEY."
        return error_of({"status": reply.status_code, "code": "foreign_reply", "detail": detail})


def _asked_pause(reply: httpx.Response, usual: float) -> float:
    """`Retry-After` holds seconds or a time."""
    if (asked := reply.headers.get("Retry-After", "")).isdecimal():
        return float(asked)
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(asked) - datetime.now(UTC)).total_seconds())
    return usual


class _WithBar(httpx.SyncByteStream):
    def __init__(self, request: httpx.Request) -> None:
        assert isinstance(request.stream, httpx.SyncByteStream)
        self._chunks, self._size = request.stream, int(request.headers.get("Content-Length", 1))

    def __iter__(self) -> Iterator[bytes]:
        sent = 0
        with progress.bar(True) as update:
            for chunk in self._chunks:
                yield chunk
                update("Uploading", min(1, (sent := sent + len(chunk)) / self._size))
