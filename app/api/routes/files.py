"""Routes that run a model over a whole file."""

import json
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, Literal

from fastapi import Request
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from app.api.bodies import Upload, form_body, read_form
from app.api.reports import Metrics
from app.api.routes import Router
from app.api.routes.models import Ref
from app.api.services import Services, Use
from app.inputs import Threshold
from app.monitoring import PREDICTED_ROWS
from app.serving import tasks
from app.serving.predictor import Predictor
from app.tables.options import ReadOptions

router = Router()
_MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}


class _FileForm(ReadOptions):
    threshold: Threshold | None = None
    """In place of the model's own."""


class EvaluateForm(_FileForm):
    max_points: int = Field(1000, ge=2, le=1_000_000)
    """The most points in a curve."""


class PredictFileForm(_FileForm):
    model: str
    """`churn:3`, `churn` for the newest, or an alias."""
    format: Literal["csv", "parquet"] | None = None
    """Of the reply. CSV by default, unless `Accept` asks for Parquet."""


@router.post(
    "/predict/file",
    tags=["Prediction"],
    response_class=StreamingResponse,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
    openapi_extra=form_body(PredictFileForm),
)
async def predict_file(request: Request, services: Use) -> StreamingResponse:
    """The file's columns, then `prediction`, `probability_<class>` and `warnings`.

    The header `Fitserve-Model` names the version, and `Fitserve-Findings` counts skipped rows.
    """
    async with read_form(request, PredictFileForm) as (upload, form):
        predictor = await services.predictor(form.model)
        kind = form.format or (
            "parquet" if "parquet" in request.headers.get("accept", "") else "csv"
        )
        async with _scoring(services, predictor, upload, form) as asked:
            # The whole reply is written first, so that a bad row can never cut it short.
            output = asked.path.with_name(f"predictions.{kind}")
            rows, findings = await services.in_worker(tasks.score_file, asked, output)
            PREDICTED_ROWS.inc(rows)
            size, file = output.stat().st_size, output.open("rb")  # open, it outlives its folder
    notes = [{"code": each["code"], "message": each["message"][:200]} for each in findings]
    headers = {
        "Content-Length": str(size),
        "Content-Disposition": f'attachment; filename="{output.name}"',
        "Fitserve-Model": predictor.ref,
        "Fitserve-Findings": json.dumps(notes),
    }
    return StreamingResponse(_blocks(file), headers=headers, media_type=_MEDIA_TYPES[kind])


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(2**20), b"")


@router.post(
    "/models/{ref}/evaluate",
    tags=["Metrics"],
    response_model=Metrics,
    openapi_extra=form_body(EvaluateForm),
)
async def evaluate(ref: Ref, request: Request, services: Use) -> Any:
    """The metrics on a file of new labelled rows. Nothing is stored."""
    models = services.storage.models
    record = await run_in_threadpool(models.get, ref)
    predictor = await run_in_threadpool(services.cache.of, record)
    prior, card = (await run_in_threadpool(models.report, record))["prior"], record["card"]
    async with (
        read_form(request, EvaluateForm) as (upload, form),
        _scoring(services, predictor, upload, form) as asked,
    ):
        metrics = await services.in_worker(
            tasks.evaluate, asked, prior, card["group_by"], form.max_points
        )
    return {"model": predictor.ref, "task": card["task"], **metrics}


@asynccontextmanager
async def _scoring(
    services: Services, predictor: Predictor, upload: Upload, form: _FileForm
) -> AsyncIterator[tasks.Scoring]:
    """Gives the upload a path, which a worker can open."""
    options, threshold = (
        ReadOptions.parse(form.part(ReadOptions)),
        predictor.threshold(form.threshold),
    )
    with TemporaryDirectory(prefix="fitserve-", ignore_cleanup_errors=True) as folder:
        path = Path(folder, "upload")
        with path.open("wb") as copy:
            await run_in_threadpool(shutil.copyfileobj, upload.file, copy)
        yield tasks.Scoring(path, options, services.settings.limits, predictor.model, threshold)
