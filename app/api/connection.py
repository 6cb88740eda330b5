"""uvicorn's HTTP connection, with the limits that it lacks: on headers, and on a stalled caller."""

import asyncio
from functools import cache
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.api.problems import problem_response
from app.errors import FitserveError, HeadersTooLarge, TimedOut
from app.results.jobs import as_problem
from app.settings import Settings

_LOOKS = 10
"""How often a connection is looked at within the time limit. A timer for each request is slower."""
_SMALL_WRITE = 2**14
_LAST_SECONDS = 0.1
_settings = cache(Settings)


class _Joining:
    """A transport that sends what is written in one round of the loop together.

    uvicorn writes a reply's head and its body apart, and a call to the system costs as much as a
    prediction.
    """

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop = transport, loop
        self._held: list[bytes] = []
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        self._held.append(data)
        if len(data) > _SMALL_WRITE:
            self._flush()
        elif len(self._held) == 1:
            self._loop.call_soon(self._flush)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._held and not self._transport.is_closing():
            self._transport.write(b"".join(self._held))
        self._held = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, _Joining(transport, self.loop))
        self._most_bytes = _settings().max_header_kb * 1024
        self._header_bytes = 0
        """Since the last whole headers or part of a body: at least the size of those being read."""
        self._body_parts = self._idle_looks = 0
        self._last_seen: object = None
        self._look_later()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def eof_received(self) -> bool:  # type: ignore[override]
        """The caller has left, or has only finished sending. A quick reply still reaches it."""
        if self.cycle and not (self.cycle.more_body or self.cycle.response_complete):
            self.loop.call_later(_LAST_SECONDS, self.transport.close)
        else:
            self.transport.close()
        return True

    def data_received(self, data: bytes) -> None:
        self._header_bytes += len(data)
        HttpToolsProtocol.data_received(self, data)
        if self._header_bytes > self._most_bytes:
            self._refuse_headers()

    def on_headers_complete(self) -> None:
        if self._header_bytes > self._most_bytes:
            size = len(self.url) + sum(len(name) + len(value) + 4 for name, value in self.headers)
            if size > self._most_bytes:
                self._refuse_headers()
                raise ConnectionAbortedError  # stops the parser
        self._header_bytes = 0
        HttpToolsProtocol.on_headers_complete(self)

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        self._body_parts += 1
        HttpToolsProtocol.on_body(self, body)

    def on_response_complete(self) -> None:
        """Without the timer that uvicorn would start. `_look` closes idle connections."""
        if self.pipeline or self.flow.read_paused:
            super().on_response_complete()
        else:
            self.server_state.total_requests += 1

    def send_400_response(self, msg: str) -> None:
        if not self.transport.is_closing():
            super().send_400_response(msg)

    def _look_later(self) -> None:
        self._timer = self.loop.call_later(_settings().stall_seconds / _LOOKS, self._look)

    def _look(self) -> None:
        """More bytes of the same headers are no progress, so they have one limit in all."""
        self._look_later()
        cycle, unsent = self.cycle, self.transport.get_write_buffer_size()
        seen = id(self.scope), cycle, self._body_parts, unsent
        is_stalled = seen == self._last_seen and (unsent or self._awaits_bytes())
        self._last_seen, self._idle_looks = seen, self._idle_looks + 1 if is_stalled else 0
        limit = _settings().stall_seconds
        if not unsent and cycle and cycle.response_complete and cycle.scope is self.scope:
            if self._idle_looks * limit / _LOOKS >= self.timeout_keep_alive:
                self.transport.close()
        elif self._idle_looks >= _LOOKS and unsent:
            self.transport.abort()
        elif self._idle_looks >= _LOOKS:
            detail = f"The request stalled for {limit:g} s. Send it again, or raise"
            self._refuse(TimedOut("request_timeout", f"{detail} FITSERVE_STALL_SECONDS."))

    def _awaits_bytes(self) -> bool:
        if self.cycle is None or self.cycle.response_complete:
            return True
        is_held_back = self.flow.read_paused or self.cycle.waiting_for_100_continue
        return self.cycle.more_body and not is_held_back

    def _refuse_headers(self) -> None:
        detail = f"The request's address and headers are over {_settings().max_header_kb} KB."
        way_out = "Send less, or raise FITSERVE_MAX_HEADER_KB."
        self._refuse(HeadersTooLarge("headers_too_large", f"{detail} {way_out}"))

    def _refuse(self, error: FitserveError) -> None:
        is_replying = self.cycle and self.cycle.response_started != self.cycle.response_complete
        if not (is_replying or self.transport.is_closing()):
            reply = problem_response(as_problem(error), {"Connection": "close"})
            lines = b"".join(b"%s: %s\r\n" % header for header in reply.raw_headers)
            self.transport.write(STATUS_LINE[error.status] + lines + b"\r\n" + reply.body)
        self.transport.close()
