"""uvicorn's HTTP connection, with the limits that it lacks: on headers, and on a stalled caller."""

import asyncio
from functools import cache

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.api.problems import problem_response
from app.errors import FitserveError, HeadersTooLarge, TimedOut
from app.results.jobs import as_problem
from app.settings import Settings

_LOOKS = 10
"""How often a connection is looked at within the time limit. A timer for each request is slower."""
_settings = cache(Settings)


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._most_bytes = _settings().max_header_kb * 1024
        self._header_bytes = 0
        """Since the last step: an upper bound on the size of the headers that are being read."""
        self._has_stepped = False
        """A step is the end of the headers, or some of the body. Part of the headers is none."""
        self._unsent = self._idle_looks = 0
        self._look_later()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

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
        self._header_bytes, self._has_stepped = 0, True
        HttpToolsProtocol.on_headers_complete(self)

    def on_body(self, body: bytes) -> None:
        self._header_bytes, self._has_stepped = 0, True
        HttpToolsProtocol.on_body(self, body)

    def send_400_response(self, msg: str) -> None:
        if not self.transport.is_closing():
            super().send_400_response(msg)

    def _look_later(self) -> None:
        self._timer = self.loop.call_later(_settings().stall_seconds / _LOOKS, self._look)

    def _look(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        is_stalled = unsent == self._unsent if unsent else self._awaits_bytes()
        self._idle_looks = self._idle_looks + 1 if is_stalled and not self._has_stepped else 0
        self._unsent, self._has_stepped = unsent, False
        self._look_later()
        if self._idle_looks < _LOOKS:
            return
        if unsent:
            self.transport.abort()
        else:
            detail = f"The request stalled for {_settings().stall_seconds:g} s. Send it again,"
            self._refuse(TimedOut("request_timeout", f"{detail} or raise FITSERVE_STALL_SECONDS."))

    def _awaits_bytes(self) -> bool:
        if self.cycle is None or self.cycle.response_complete:
            return self.timeout_keep_alive_task is None  # else uvicorn's own limit applies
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
