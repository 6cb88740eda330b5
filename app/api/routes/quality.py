"""How good a model is, and what it has learned."""

from typing import Annotated, Any

from fastapi import Query

from app.api.reports import Coefficients, Metrics
from app.api.routes import Router
from app.api.routes.models import REF_HELP, Ref
from app.api.services import Use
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
    record = services.storage.models.get(ref)
    return {"model": ref_of(record), **services.storage.models.report(record)["coefficients"]}
