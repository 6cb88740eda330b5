"""How good a model is, and what it has learned."""

from typing import Annotated, Any

from fastapi import Query

from app.api.reports import Coefficients, Diagnostics, History, Metrics, Thresholds
from app.api.routes import Router
from app.api.routes.models import REF_HELP, Ref
from app.api.services import AppServices, Services
from app.errors import NotFound
from app.evaluation.curves import Ranking
from app.evaluation.metrics import Scored
from app.evaluation.thresholds import Goals, threshold_table
from app.storage.models import ref_of

router = Router(tags=["Metrics"])
Threshold = Annotated[
    float | None, Query(ge=0, le=1, description="Recomputes accuracy, matrix and report.")
]
MaxPoints = Annotated[int, Query(ge=2, le=1_000_000, description="The most points in a curve.")]


@router.get("/metrics", response_model=Metrics)
def get_metrics(
    model: Annotated[str, Query(description=REF_HELP)],
    services: AppServices,
    threshold: Threshold = None,
    max_points: MaxPoints = 1000,
) -> Any:
    """The served model's own results on its held-out rows."""
    record = services.storage.models.get(model)
    predictor, report = services.cache.of(record), services.storage.models.report(record)
    scored = Scored.from_data(report, predictor.model)
    metrics = scored.metrics(predictor.threshold(threshold), max_points)
    return {"model": predictor.ref, **report["context"], **metrics}


@router.get("/models/{ref}/metrics", response_model=Metrics)
def get_model_metrics(
    ref: Ref, services: AppServices, threshold: Threshold = None, max_points: MaxPoints = 1000
) -> Any:
    """The same as /metrics."""
    return get_metrics(ref, services, threshold, max_points)


@router.get("/models/{ref}/coefficients", response_model=Coefficients)
def get_coefficients(ref: Ref, services: AppServices) -> Any:
    """A linear model's weights, in the columns' own units."""
    ref, table = report_part(services, ref, "coefficients", "it is not a linear model")
    return {"model": ref, **table}


@router.get("/models/{ref}/history", response_model=History)
def get_history(ref: Ref, services: AppServices) -> Any:
    """The learning curve of a model from a gradient solver."""
    ref, epochs = report_part(services, ref, "history", "it wasn't trained by a gradient solver")
    return {"model": ref} | {name: [epoch[name] for epoch in epochs] for name in epochs[0]}


@router.get("/models/{ref}/diagnostics", response_model=Diagnostics)
def get_diagnostics(ref: Ref, services: AppServices) -> Any:
    """Each column's score alone and its importance; for `linear`, the assumptions."""
    record = services.storage.models.get(ref)
    return {"model": ref_of(record), **services.storage.models.report(record)["diagnostics"]}


@router.get("/models/{ref}/thresholds", response_model=Thresholds)
def get_thresholds(
    ref: Ref,
    services: AppServices,
    min_precision: Annotated[float | None, Query(ge=0, le=1)] = None,
    min_recall: Annotated[float | None, Query(ge=0, le=1)] = None,
    cost_fp: Annotated[float | None, Query(gt=0, le=1e15, description="Of a false alarm.")] = None,
    cost_fn: Annotated[float | None, Query(gt=0, le=1e15, description="Of a miss.")] = None,
    max_points: MaxPoints = 200,
) -> Any:
    """Operating points, and the best for each goal: chosen on training rows, scored held out."""
    record = services.storage.models.get(ref)
    model, report = services.cache.of(record).model, services.storage.models.report(record)
    if model.positive is None:
        detail = f"{ref_of(record)} has no operating points, because it doesn't have two classes."
        raise NotFound("not_applicable", detail)
    costs = (cost_fp or 1, cost_fn or 1) if cost_fp or cost_fn else None
    tuning, held_out = report["tuning"], Scored.from_data(report, model).rankings[model.positive]
    goals = Goals(min_precision, min_recall, costs)
    return {
        "model": ref_of(record),
        "chosen_on": tuning["chosen_on"],
        **{key: record["card"][key] for key in ("positive_class", "threshold", "evaluated_on")},
        **threshold_table(
            Ranking(tuning["positive"], tuning["scores"]), held_out, goals, max_points
        ),
    }


def report_part(services: Services, ref: str, part: str, why_absent: str) -> tuple[str, Any]:
    record = services.storage.models.get(ref)
    if not (found := services.storage.models.report(record).get(part)):
        raise NotFound("not_applicable", f"{ref_of(record)} has no {part}, because {why_absent}.")
    return ref_of(record), found
