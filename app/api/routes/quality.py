"""How good a model is, and what it has learned."""

from typing import Annotated, Any

from fastapi import Query

from app.api.reports import Coefficients, History, Metrics
from app.api.routes import Router
from app.api.routes.models import REF_HELP, Ref
from app.api.services import Services, Use
from app.errors import NotFound
from app.evaluation.metrics import Scored
from app.storage.models import ref_of

router = Router(tags=["Metrics"])
Threshold = Annotated[
    float | None, Query(ge=0, le=1, description="Recomputes accuracy, matrix and report.")
]
MaxPoints = Annotated[int, Query(ge=2, le=1_000_000, description="The most points in a curve.")]


@router.get("/metrics", response_model=Metrics)
def get_metrics(
    model: Annotated[str, Query(description=REF_HELP)],
    services: Use,
    threshold: Threshold = None,
    max_points: MaxPoints = 1000,
) -> Any:
    """The served model's own results on its held-out rows."""
    record = services.storage.models.get(model)
    predictor, report = services.cache.of(record), services.storage.models.report(record)
    served = predictor.model
    scored = Scored(report["truth"], report["outputs"], served.classes, served.positive)
    metrics = scored.metrics(predictor.threshold(threshold), max_points)
    return {"model": predictor.ref, **report["context"], **metrics}


@router.get("/models/{ref}/metrics", response_model=Metrics)
def get_model_metrics(
    ref: Ref, services: Use, threshold: Threshold = None, max_points: MaxPoints = 1000
) -> Any:
    """The same as /metrics."""
    return get_metrics(ref, services, threshold, max_points)


@router.get("/models/{ref}/coefficients", response_model=Coefficients)
def get_coefficients(ref: Ref, services: Use) -> Any:
    """A linear model's weights, in the columns' own units."""
    ref, table = report_part(services, ref, "coefficients", "it is not a linear model")
    return {"model": ref, **table}


@router.get("/models/{ref}/history", response_model=History)
def get_history(ref: Ref, services: Use) -> Any:
    """The learning curve of a model from a gradient solver."""
    ref, epochs = report_part(services, ref, "history", "it wasn't trained by a gradient solver")
    return {"model": ref} | {name: [epoch[name] for epoch in epochs] for name in epochs[0]}


def report_part(services: Services, ref: str, part: str, why_absent: str) -> tuple[str, Any]:
    record = services.storage.models.get(ref)
    if not (found := services.storage.models.report(record).get(part)):
        raise NotFound("not_applicable", f"{ref_of(record)} has no {part}, because {why_absent}.")
    return ref_of(record), found
