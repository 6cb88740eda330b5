"""What operators see: Prometheus metrics, and logs as JSON lines. Neither holds users' rows."""

import json
import logging
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import psutil
from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram, multiprocess

from app.errors import frames

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_as_json = msgspec.json.Encoder().encode

REQUESTS = Counter("fitserve_requests", "Requests answered.", ["method", "route", "status"])
LATENCY = Histogram(
    "fitserve_request_seconds",
    "Time to answer.",
    ["route"],
    buckets=[0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60],
)
PREDICTED_ROWS = Counter("fitserve_predicted_rows", "Rows predicted.")
DROPPED_ANSWERS = Counter("fitserve_dropped_answers", "Answers with an id that weren't kept.")
DROPPED_COUNTS = Counter("fitserve_dropped_counts", "Batches of predictions that drift lacks.")
ATTEMPTS = Counter("fitserve_job_attempts", "Attempts at jobs, by how they ended.", ["outcome"])
CACHE_MISSES = Counter("fitserve_cache_misses", "Refs that had to be looked up.")
CACHE_HITS = Counter("fitserve_cache_hits", "Refs answered from memory.")
CACHE_MODELS = Gauge("fitserve_cache_models", "Models loaded.", multiprocess_mode="livesum")
CACHE_BYTES = Gauge("fitserve_cache_bytes", "Their estimated size.", multiprocess_mode="livesum")


def registry() -> CollectorRegistry:
    """This process's metrics, or those of all the server's processes."""
    if not (folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR")):
        return REGISTRY
    for file in Path(folder).glob("gauge_live*.db"):
        if not psutil.pid_exists(int(file.stem.rpartition("_")[2])):
            file.unlink(missing_ok=True)
    multiprocess.MultiProcessCollector(combined := CollectorRegistry())  # type: ignore[no-untyped-call]
    return combined


def _head(at: float, level: str, logger: str, message: str) -> dict[str, object]:
    return {
        "time": datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds"),
        "level": level,
        "logger": logger,
        "message": message,
        "request_id": request_id.get(),
        "pid": os.getpid(),
    }


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = getattr(record, "fields", {})
        if record.exc_info and record.exc_info[1]:
            fields = fields | {"error": frames(record.exc_info[1])}
        level = record.levelname.lower()
        return json.dumps(_head(record.created, level, record.name, record.getMessage()) | fields)


def log_requests(requests: Iterable[tuple[str, str, int, float, str]]) -> None:
    """Past `logging`, whose records and handlers cost half as much as a whole prediction."""
    line, lines = _head(time.time(), "info", "app.access", "request"), []
    for method, path, status, seconds, id in requests:
        line["request_id"], line["method"], line["path"], line["status"] = id, method, path, status
        line["seconds"] = int(seconds * 1e6) / 1e6
        lines.append(_as_json(line))
    with suppress(OSError):
        sys.stderr.write(b"\n".join(lines).decode() + "\n")


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in ("app", "uvicorn", "uvicorn.error"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [], True
        logger.setLevel(logging.INFO)
    access = logging.getLogger("uvicorn.access")  # the gate writes these, with the request's id
    access.handlers, access.propagate = [], False
    # It quotes the bytes of a broken form.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
