"""A model's plots, drawn in a worker."""

from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Path, Query, Response

from app.api import threads
from app.api.reports import Reports
from app.api.routes.drift import get_drift
from app.api.routes.models import Ref
from app.api.routes.quality import Threshold
from app.api.services import AppServices
from app.api.window import Since, Until, refuse_window
from app.evaluation import plots
from app.scoring.reports import plot
from app.storage.models import ref_of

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
    reports: Reports,
    services: AppServices,
    threshold: Threshold = None,
    per_row: Annotated[
        int, Query(ge=1, le=6, description="Panels across, in `features` and `effects`.")
    ] = 3,
    since: Since = None,
    until: Until = None,
) -> Response:
    """One of the plots that GET /models/{ref} lists."""
    asked, media_type = (kind, format, threshold, per_row), _MEDIA_TYPES[format]
    if kind == "drift":  # the one plot that changes
        record = await threads.reading(services.storage.models.get, ref)
        drift = await get_drift(ref_of(record), services, since, until)
        reply = Response(
            await services.on_version(record, plot, *asked, drift), 200, None, media_type
        )
    else:
        refuse_window(since, until, "the drift plot")
        reply = await reports.reply(ref, plot, *asked, media_type=media_type)
    reply.headers["Content-Security-Policy"] = _POLICY
    return reply
