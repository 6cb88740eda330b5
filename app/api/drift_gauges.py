"""The last day's drift as Prometheus series, of which there is a bounded number."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import anyio
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from app.api import threads
from app.api.services import Services
from app.errors import FitserveError
from app.results.life import Drift
from app.storage.traffic import Window

_MOST_MODELS, _MOST_COLUMNS = 20, 10
_MOST_SECONDS = 3


async def drift_gauges(services: Services) -> Collector:
    """Without those that a slow store or database would hold the scrape up for."""
    day, drifts = Window(time.time() - 86400, time.time()), []
    with suppress(FitserveError), anyio.move_on_after(_MOST_SECONDS):
        await threads.scraping(services.recorder.flush)
        busiest = services.storage.traffic.busiest
        for ref in await threads.scraping(busiest, day.since, _MOST_MODELS):
            with suppress(FitserveError):
                predictor = await threads.scraping(services.cache.get, ref)
                drifts.append(await threads.scraping(services.drift, predictor, day))
    return _Gauges(drifts)


@dataclass(eq=False)
class _Gauges(Collector):
    drifts: list[Drift]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"fitserve_{name}", meaning, labels=["model", *labels])

        rows = gauge("drift_rows", "Rows served in the last day.")
        drifted = gauge("drifted_columns", "Columns that have drifted in the last day.")
        score = gauge("drift_score_distance", "How far the scores have moved, from 0 to 1.")
        distance = gauge("drift_distance", "How far a column has moved, from 0 to 1.", "column")
        for drift in self.drifts:
            ref, columns = drift["model"], drift["columns"]
            rows.add_metric([ref], drift["rows"])
            drifted.add_metric([ref], sum(column["drifted"] for column in columns))
            score.add_metric([ref], drift["score"]["distance"])
            for column in columns[:_MOST_COLUMNS]:
                distance.add_metric([ref, column["name"]], column["distance"])
        yield from (rows, drifted, score, distance)
