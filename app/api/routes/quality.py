"""How good a model is, and what it has learned."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from app.api import threads
from app.api.reports import Reports
from app.api.routes.models import REF_HELP, Ref
from app.api.services import AppServices
from app.api.spool import own_folder
from app.api.window import Since, Until, refuse_window, window
from app.evaluation.thresholds import Goals
from app.results.effects import Effects
from app.results.metrics import Metrics, Thresholds
from app.results.reports import Coefficients, Diagnostics, History
from app.scoring.live import live_metrics
from app.scoring.reports import (
    coefficients,
    diagnostics,
    effects,
    history,
    metrics,
    rendered,
    thresholds,
)
from app.storage.models import card_of, ref_of

router = APIRouter(tags=["Metrics"])
Threshold = Annotated[
    float | None, Query(ge=0, le=1, description="Recomputes accuracy, matrix and report.")
]
On = Annotated[
    Literal["held_out", "live"], Query(description="`live`: the kept answers that have outcomes.")
]
MaxPoints = Annotated[int, Query(ge=2, le=1_000_000, description="The most points in a curve.")]


@router.get("/metrics", response_model=Metrics)
async def get_metrics(
    model: Annotated[str, Query(description=REF_HELP)],
    reports: Reports,
    services: AppServices,
    threshold: Threshold = None,
    max_points: MaxPoints = 1000,
    on: On = "held_out",
    since: Since = None,
    until: Until = None,
) -> Response:
    """The served model's own results on its held-out rows, or on its answers with outcomes."""
    if on == "held_out":
        refuse_window(since, until, "on=live")
        return await reports.reply(model, metrics, threshold, max_points)
    record = await threads.reading(services.storage.models.get, model)
    outputs = len(card_of(record)["classes"] or [None])
    most = services.settings.max_evaluated_cells // outputs
    async with own_folder() as folder:
        await threads.scanning(services.recorder.flush)
        asked = ref_of(record), window(since, until), most, folder / "labelled"
        rows = await threads.scanning(services.storage.traffic.write_labelled, *asked)
        call = live_metrics, folder / "labelled", threshold, max_points
        content, _ = await services.on_version(record, rendered, *call, work=4 * rows * outputs)
    return Response(content, media_type="application/json")


@router.get("/models/{ref}/metrics", response_model=Metrics)
async def get_model_metrics(
    ref: Ref,
    reports: Reports,
    services: AppServices,
    threshold: Threshold = None,
    max_points: MaxPoints = 1000,
    on: On = "held_out",
    since: Since = None,
    until: Until = None,
) -> Response:
    """The same as /metrics."""
    return await get_metrics(ref, reports, services, threshold, max_points, on, since, until)


@router.get("/models/{ref}/coefficients", response_model=Coefficients)
async def get_coefficients(ref: Ref, reports: Reports) -> Response:
    """A linear model's weights, in the columns' own units."""
    return await reports.reply(ref, coefficients)


@router.get("/models/{ref}/effects", response_model=Effects)
async def get_effects(ref: Ref, reports: Reports) -> Response:
    """The whole of a linear or additive model: each term's values at its points or levels."""
    return await reports.reply(ref, effects)


@router.get("/models/{ref}/history", response_model=History)
async def get_history(ref: Ref, reports: Reports) -> Response:
    """The learning curve of trees, or of a gradient solver."""
    return await reports.reply(ref, history)


@router.get("/models/{ref}/diagnostics", response_model=Diagnostics)
async def get_diagnostics(ref: Ref, reports: Reports) -> Response:
    """Each column's score alone and its importance; for `linear`, the assumptions."""
    return await reports.reply(ref, diagnostics)


@router.get("/models/{ref}/thresholds", response_model=Thresholds)
async def get_thresholds(
    ref: Ref,
    reports: Reports,
    min_precision: Annotated[float | None, Query(ge=0, le=1)] = None,
    min_recall: Annotated[float | None, Query(ge=0, le=1)] = None,
    cost_fp: Annotated[float | None, Query(gt=0, le=1e15, description="Of a false alarm.")] = None,
    cost_fn: Annotated[float | None, Query(gt=0, le=1e15, description="Of a miss.")] = None,
    max_points: MaxPoints = 200,
) -> Response:
    """Operating points, and the best for each goal: chosen on training rows, scored held out."""
    costs = (cost_fp or 1, cost_fn or 1) if cost_fp or cost_fn else None
    return await reports.reply(ref, thresholds, Goals(min_precision, min_recall, costs), max_points)
