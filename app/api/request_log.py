"""Counts and logs requests, all those of one round of the loop together."""

import asyncio
from collections import defaultdict
from functools import cache
from typing import Any

from app import monitoring

_METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "DELETE"))


class RequestLog:
    def __init__(self, writes_lines: bool) -> None:
        self._writes_lines = writes_lines
        self._waiting: list[tuple[str, str, str, int, float, str]] = []

    def add(self, route: str, method: str, path: str, status: int, seconds: float, id: str) -> None:
        if not self._waiting:
            asyncio.get_running_loop().call_soon(self._record)
        self._waiting.append((route, method, path, status, seconds, id))

    def _record(self) -> None:
        requests, self._waiting = self._waiting, []
        by_series = defaultdict(list)
        for route, method, _, status, seconds, _ in requests:
            by_series[method if method in _METHODS else "other", route, status].append(seconds)
        for series, times in by_series.items():
            count, latency = _series(*series)
            count.inc(len(times))
            for seconds in times:
                latency.observe(seconds)
        if self._writes_lines:
            monitoring.log_requests(request[1:] for request in requests)


@cache
def _series(method: str, route: str, status: int) -> tuple[Any, Any]:
    return monitoring.REQUESTS.labels(method, route, status), monitoring.LATENCY.labels(route)
