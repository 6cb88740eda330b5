"""A model's plots, drawn in a worker."""

from functools import partial
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Path, Query, Response
from starlette.concurrency import run_in_threadpool

from app.api.routes.models import Ref
from app.api.routes.quality import Threshold
from app.api.services import AppServices
from app.errors import NotFound, listed, quoted
from app.evaluation import plots
from app.scoring import tasks
from app.storage.models import card_of

router = APIRouter(tags=["Metrics"])
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml"}


@router.get(
    "/models/{ref}/plots/{kind}.{format}",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
)
async def get_plot(
    ref: Ref,
    kind: Annotated[str, Path(json_schema_extra={"enum": [*get_args(plots.Kind)]})],
    format: Literal["png", "svg"],
    services: AppServices,
    threshold: Threshold = None,
    per_row: Annotated[int, Query(ge=1, le=6, description="Panels across, in `features`.")] = 3,
) -> Response:
    """One of the plots that GET /models/{ref} lists."""
    record = await run_in_threadpool(services.storage.models.get, ref)
    predictor = await run_in_threadpool(services.cache.of, record)
    kinds = plots.available(card_of(record))
    if kind not in kinds:
        why = plots.why_absent(kind, card_of(record)) or "there is no such kind"
        detail = f"{predictor.ref} has no {quoted(kind)} plot, because {why}."
        raise NotFound("not_applicable", f"{detail} It has {listed(kinds)}.")
    report = partial(services.storage.store.report, record["token"], record["report_sha256"])
    image = await services.in_worker(
        tasks.plot, kind, format, predictor.model, report, predictor.threshold(threshold), per_row
    )
    headers = {"Content-Security-Policy": _POLICY, "Fitserve-Model": predictor.ref}
    return Response(image, headers=headers, media_type=_MEDIA_TYPES[format])
