"""Probes and metrics for whatever supervises the server."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import anyio
from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from app import monitoring
from app.api import threads
from app.api.drift_gauges import drift_gauges
from app.api.services import AppServices, Services
from app.errors import Unavailable
from app.results.base import Result
from app.results.jobs import Status

router = APIRouter(tags=["Operations"])
_READY_SECONDS = 5


class Health(Result):
    status: Literal["ok"]


@router.get("/health")
async def health() -> Health:
    """The process is alive."""
    return Health(status="ok")


@router.get("/ready")
async def ready(services: AppServices) -> Health:
    """The database and the store answer. If not, a 503 says which."""
    storage = services.storage
    for part, check in (("database", storage.models.changes), ("store", storage.store.check)):
        try:
            with anyio.fail_after(_READY_SECONDS):
                limiter = threads.probing[part].limiter
                await anyio.to_thread.run_sync(check, abandon_on_cancel=True, limiter=limiter)
        except TimeoutError:
            detail = f"The {part} isn't answering in time."
            raise Unavailable(f"{part}_unavailable", detail) from None
    return Health(status="ok")


@router.get(
    "/ops/prometheus", response_class=Response, responses={200: {"content": {"text/plain": {}}}}
)
async def prometheus(services: AppServices) -> Response:
    """Metrics in Prometheus's text format, summed over this server's processes."""
    shared = CollectorRegistry()
    shared.register(_Shared(services))
    shared.register(await drift_gauges(services))
    texts = [await threads.reading(generate_latest, x) for x in (monitoring.registry(), shared)]
    return Response(b"".join(texts), media_type=CONTENT_TYPE_LATEST)


@dataclass(eq=False)
class _Shared(Collector):
    """Figures that are read afresh, and are the same from every process."""

    services: Services

    def collect(self) -> Iterator[GaugeMetricFamily]:
        slots = self.services.engine.slots
        yield GaugeMetricFamily("fitserve_job_slots", "Jobs that one process can run now.", slots)
        with suppress(Unavailable):
            counts = self.services.storage.jobs.counts()
            jobs = GaugeMetricFamily("fitserve_jobs", "Jobs in the database.", labels=["status"])
            for status in Status:
                jobs.add_metric([status], counts.get(status, 0))
            yield jobs
