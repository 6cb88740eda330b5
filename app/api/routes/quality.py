"""How good a model is, and what it has learned."""

from typing import Annotated, cast

from fastapi import APIRouter, Query

from app.api.routes.models import REF_HELP, Ref
from app.api.services import AppServices, Services
from app.errors import NotFound
from app.evaluation.curves import Ranking
from app.evaluation.metrics import Scored
from app.evaluation.thresholds import Goals, best_points, operating_points
from app.results.metrics import Metrics, Thresholds
from app.results.reports import Coefficients, Diagnostics, History, Report
from app.storage.models import ref_of

router = APIRouter(tags=["Metrics"])
Threshold = Annotated[
    float | None, Query(ge=0, le=1, description="Recomputes accuracy, matrix and report.")
]
MaxPoints = Annotated[int, Query(ge=2, le=1_000_000, description="The most points in a curve.")]


@router.get("/metrics")
def get_metrics(
    model: Annotated[str, Query(description=REF_HELP)],
    services: AppServices,
    threshold: Threshold = None,
    max_points: MaxPoints = 1000,
) -> Metrics:
    """The served model's own results on its held-out rows."""
    record = services.storage.models.get(model)
    predictor, report = services.cache.of(record), services.storage.models.report(record)
    scored = Scored.from_data(report, predictor.model)
    metrics = scored.metrics(predictor.threshold(threshold), max_points)
    return Metrics(**report["context"], **metrics, model=predictor.ref)


@router.get("/models/{ref}/metrics")
def get_model_metrics(
    ref: Ref, services: AppServices, threshold: Threshold = None, max_points: MaxPoints = 1000
) -> Metrics:
    """The same as /metrics."""
    return get_metrics(ref, services, threshold, max_points)


@router.get("/models/{ref}/coefficients")
def get_coefficients(ref: Ref, services: AppServices) -> Coefficients:
    """A linear model's weights, in the columns' own units."""
    ref, report = _report(services, ref)
    if "coefficients" not in report:
        raise _absent(ref, "coefficients", "it is not a linear model")
    return Coefficients(**report["coefficients"], model=ref)


@router.get("/models/{ref}/history")
def get_history(ref: Ref, services: AppServices) -> History:
    """The learning curve of a model from a gradient solver."""
    ref, report = _report(services, ref)
    if not (epochs := report["history"]):
        raise _absent(ref, "history", "it wasn't trained by a gradient solver")
    by_name = {name: [epoch.get(name) for epoch in epochs] for name in epochs[0]}
    return cast(History, {"model": ref, **by_name})


@router.get("/models/{ref}/diagnostics")
def get_diagnostics(ref: Ref, services: AppServices) -> Diagnostics:
    """Each column's score alone and its importance; for `linear`, the assumptions."""
    ref, report = _report(services, ref)
    return Diagnostics(**report["diagnostics"], model=ref)


@router.get("/models/{ref}/thresholds")
def get_thresholds(
    ref: Ref,
    services: AppServices,
    min_precision: Annotated[float | None, Query(ge=0, le=1)] = None,
    min_recall: Annotated[float | None, Query(ge=0, le=1)] = None,
    cost_fp: Annotated[float | None, Query(gt=0, le=1e15, description="Of a false alarm.")] = None,
    cost_fn: Annotated[float | None, Query(gt=0, le=1e15, description="Of a miss.")] = None,
    max_points: MaxPoints = 200,
) -> Thresholds:
    """Operating points, and the best for each goal: chosen on training rows, scored held out."""
    record = services.storage.models.get(ref)
    model, report = services.cache.of(record).model, services.storage.models.report(record)
    if model.classes is None or model.positive is None or model.threshold is None:
        raise _absent(ref_of(record), "operating points", "it doesn't have two classes")
    costs = (cost_fp or 1, cost_fn or 1) if cost_fp or cost_fn else None
    goals = Goals(min_precision, min_recall, costs)
    tuning = report["tuning"]
    held_out = Scored.from_data(report, model).rankings[model.positive]
    return Thresholds(
        model=ref_of(record),
        positive_class=model.classes[model.positive],
        threshold=model.threshold,
        chosen_on=tuning["chosen_on"],
        evaluated_on="test" if report["context"]["evaluated_on"] == "test" else "train",
        best=best_points(Ranking(tuning["positive"], tuning["scores"]), held_out, goals),
        points=operating_points(held_out, goals, max_points),
    )


def _report(services: Services, ref: str) -> tuple[str, Report]:
    """The exact ref, and its report."""
    record = services.storage.models.get(ref)
    return ref_of(record), services.storage.models.report(record)


def _absent(ref: str, part: str, why: str) -> NotFound:
    return NotFound("not_applicable", f"{ref} has no {part}, because {why}.")
