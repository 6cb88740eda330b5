"""The one way to a report or a plot: from a worker, then from memory, then from the browser's."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Request, Response

from app.api import threads
from app.api.services import Services
from app.scoring.reports import rendered
from app.storage.models import ref_of


@dataclass
class _Reports:
    request: Request

    async def reply(
        self,
        ref: str,
        report: Callable[..., Any],
        *arguments: Hashable,
        media_type: str = "application/json",
    ) -> Response:
        """`report` is a function of scoring/reports.py. It gets the version, then `arguments`."""
        services: Services = self.request.state.services
        record = await threads.reading(services.storage.models.get, ref)
        content, etag = await services.kept.get(
            (record["token"], report, arguments),
            lambda: services.on_version(record, rendered, report, *arguments),
        )
        # The browser asks each time, since a ref can move and a version can be deleted.
        headers = {"ETag": etag, "Cache-Control": "private, no-cache"}
        headers["Fitserve-Model"] = ref_of(record)
        if etag in self.request.headers.get("if-none-match", ""):
            return Response(None, 304, headers)
        return Response(content, 200, headers, media_type)


async def _reports(request: Request) -> _Reports:
    return _Reports(request)


Reports = Annotated[_Reports, Depends(_reports)]
