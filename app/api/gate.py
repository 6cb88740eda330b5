"""What every request passes first: the key, the body's limit, the log, and the reply to a failure.

Plain ASGI, because /predict pays for every layer in front of it.
"""

import asyncio
import re
import secrets
from collections.abc import Sequence
from itertools import count
from time import perf_counter
from typing import Any

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import monitoring
from app.api import direct
from app.api.access import check_local, is_open
from app.api.body_limits import bounded
from app.api.caller import ending_with_caller
from app.api.problems import problem_response
from app.api.request_log import RequestLog
from app.errors import Unavailable, as_fitserve_error
from app.results.jobs import as_problem
from app.settings import Settings

_REQUEST_ID = re.compile(rb"[\w.=-]{1,128}")
_CUT_SHORT = (
    "The server stopped before it finished this request. A change may have taken effect, so "
    "check for it before you send the request again."
)


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings, forms: Sequence[re.Pattern[str]]) -> None:
        """`forms` are the paths that take a file."""
        self.app, self.settings, self._forms = app, settings, forms
        self._id_prefix, self._ids = secrets.token_hex(6).encode(), count(1)
        self._turn, self._log = asyncio.Lock(), RequestLog(settings.access_log)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        start, status, headers = perf_counter(), 0, dict(scope["headers"])
        id = headers.get(b"x-request-id")
        if not (id and _REQUEST_ID.fullmatch(id)):
            id = b"%s-%d" % (self._id_prefix, next(self._ids))
        monitoring.request_id.set(shown_id := id.decode())

        def tracked_send(message: Message) -> Any:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", id)]
            return send(message)

        path, method = self._route_path(scope), scope["method"]
        found = direct.find(path) if method == "POST" and not scope["query_string"] else None
        try:
            receive = self._admit(scope, path, headers, receive)
            if found:
                await found[1](scope, receive, tracked_send)
            else:
                length = headers.get(b"content-length", b"0")
                has_body = length != b"0" or b"transfer-encoding" in headers
                await self._take_turn()
                async with ending_with_caller(receive, has_body) as receive:
                    await self.app(scope, receive, tracked_send)
        except ClientDisconnect:
            pass
        except (Exception, asyncio.CancelledError) as error:
            if isinstance(error, asyncio.CancelledError):  # by uvicorn, as its grace period ends
                error = Unavailable("stopping", _CUT_SHORT)
            response = problem_response(as_problem(as_fitserve_error(error)), path=path)
            if not status:
                await response(scope, receive, tracked_send)
        route = found[0] if found else getattr(scope.get("route"), "path", "other")
        self._log.add(route, method, path, status or 499, perf_counter() - start, shown_id)

    async def _take_turn(self) -> None:
        """Start one request in each round of the loop, so /predict gets in among a burst."""
        await self._turn.acquire()
        asyncio.get_running_loop().call_soon(self._turn.release)

    def _route_path(self, scope: Scope) -> str:
        """The path within the API. A proxy may pass its prefix on, or strip it."""
        path: str = scope["path"]
        if root := self.settings.root_path or scope["root_path"]:
            if f"{path}/".startswith(f"{root}/"):
                path = path[len(root) :] or "/"
            scope["root_path"], scope["path"] = root, root + path
        return path

    def _admit(
        self, scope: Scope, path: str, headers: dict[bytes, bytes], receive: Receive
    ) -> Receive:
        if self.settings.no_auth:
            check_local(scope, headers)
        elif not is_open(path):
            scope["state"]["keys"].check(headers, path)
        is_form = path != "/predict" and b"multipart/" in headers.get(b"content-type", b"").lower()
        has_file = is_form and any(form.match(path) for form in self._forms)
        return bounded(receive, headers, self.settings, has_file)
