"""Routes that run a model over a whole file."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from app.api import threads
from app.api.bodies import form_body, read_form
from app.api.routes.models import Ref
from app.api.services import AppServices, Services
from app.api.spool import FileReply, own_folder
from app.errors import counted, finding
from app.inputs import T
from app.results.metrics import Metrics
from app.scoring import tasks
from app.scoring.forms import EvaluateForm, FileForm, PredictFileForm
from app.scoring.reports import rendered
from app.serving.cost import work_of_unread
from app.serving.predictor import Predictor
from app.storage.models import ref_of
from app.tables.options import ReadOptions

router = APIRouter()
_MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}


@router.post(
    "/predict/file",
    tags=["Prediction"],
    response_class=StreamingResponse,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
    openapi_extra=form_body(PredictFileForm),
)
async def predict_file(request: Request, services: AppServices) -> Response:
    """The file's columns, then `prediction`, `probability_<class>` and `warnings`.

    The header `Fitserve-Model` names the version. `Fitserve-Findings` counts unscored rows, and
    warnings by column.
    """
    async with in_own_folder(request, PredictFileForm) as (path, form):
        predictor = await services.predictor(form.model)
        wants_parquet = "parquet" in request.headers.get("accept", "")
        kind = form.format or ("parquet" if wants_parquet else "csv")
        # The whole reply is written first, so that a bad row can never cut it short.
        asked = scoring_of(services, predictor, path, form)
        output = path.with_name(f"predictions.{kind}")
        work = work_of_unread(path.stat().st_size, predictor.model, form.explain)
        call = tasks.score_file, asked, output, form.wanted, form.id_column
        findings, traffic = await services.workers.run(work, *call)
        if dropped := await services.record(traffic):
            message = f"The database failed, so {counted(dropped, 'answer')} weren't kept."
            findings.append(finding("dropped_answers", f"{message} Send the file again later."))
        notes = [{"code": each["code"], "message": each["message"][:300]} for each in findings]
        headers = {
            "Content-Type": _MEDIA_TYPES[kind] + "; charset=utf-8" * (kind == "csv"),
            "Content-Disposition": f'attachment; filename="{output.name}"',
            "Fitserve-Model": predictor.ref,
            "Fitserve-Findings": json.dumps(notes),
        }
        return FileReply(output, headers)


@router.post(
    "/models/{ref}/evaluate",
    tags=["Metrics"],
    response_model=Metrics,
    openapi_extra=form_body(EvaluateForm),
)
async def evaluate(ref: Ref, request: Request, services: AppServices) -> Response:
    """The metrics on a file of new labelled rows. Nothing is stored."""
    record = await threads.reading(services.storage.models.get, ref)
    predictor = await services.predictor(ref_of(record))
    async with in_own_folder(request, EvaluateForm) as (path, form):
        asked = scoring_of(services, predictor, path, form)
        call = tasks.evaluate, asked, form.max_points, form.include_seen
        work = work_of_unread(path.stat().st_size, predictor.model)
        content, _ = await services.on_version(record, rendered, *call, work=work)
    return Response(content, media_type="application/json")


@asynccontextmanager
async def in_own_folder(request: Request, kind: type[T]) -> AsyncIterator[tuple[Path, T]]:
    async with own_folder() as folder, read_form(request, kind, folder / "upload") as (file, form):
        yield file.path, form


def scoring_of(
    services: Services, predictor: Predictor, path: Path, form: ReadOptions
) -> tasks.Scoring:
    options, limits = ReadOptions.parse(form.part(ReadOptions)), services.settings.limits
    threshold = predictor.threshold(form.threshold if isinstance(form, FileForm) else None)
    return tasks.Scoring(path, options, limits, predictor, threshold)
