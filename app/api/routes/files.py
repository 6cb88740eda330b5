"""Routes that run a model over a whole file."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from fastapi import Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from app.api.bodies import Upload, form_body, read_form
from app.api.reports import Metrics
from app.api.routes import Router
from app.api.routes.models import Ref
from app.api.services import Services, Use
from app.serving import tasks
from app.serving.predictor import Predictor
from app.tables.options import ReadOptions
from app.training.spec import Threshold

router = Router()


class _FileForm(ReadOptions):
    threshold: Threshold | None = None
    """In place of the model's own."""


class EvaluateForm(_FileForm):
    max_points: int = Field(1000, ge=2, le=1_000_000)
    """The most points in a curve."""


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
    with NamedTemporaryFile(prefix="fitserve-") as copy:
        await run_in_threadpool(shutil.copyfileobj, upload.file, copy)
        copy.flush()
        yield tasks.Scoring(
            Path(copy.name), options, services.settings.limits, predictor.model, threshold
        )
