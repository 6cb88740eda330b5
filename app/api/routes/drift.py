"""How far the rows that a model is asked about have moved from those that it learned from."""

from fastapi import APIRouter, Request

from app.api import threads
from app.api.bodies import form_body
from app.api.routes.files import in_own_folder, scoring_of
from app.api.routes.models import Ref
from app.api.services import AppServices
from app.api.window import Since, Until, window
from app.evaluation.drift import reference_of
from app.results.life import Drift
from app.scoring import tasks
from app.serving.cost import work_of_unread
from app.tables.options import ReadOptions

router = APIRouter(tags=["After release"])
USUAL_DAYS = 7


@router.get("/models/{ref}/drift")
async def get_drift(
    ref: Ref, services: AppServices, since: Since = None, until: Until = None
) -> Drift:
    """Served rows against training rows, by whole hours. By default, those of the last week."""
    predictor = await services.predictor(ref)
    return await threads.scanning(services.drift, predictor, window(since, until, USUAL_DAYS))


@router.post("/models/{ref}/drift", openapi_extra=form_body(ReadOptions))
async def drift_of_file(ref: Ref, request: Request, services: AppServices) -> Drift:
    """A file's rows against training rows. Nothing is stored."""
    predictor = await services.predictor(ref)
    reference_of(predictor.ref, predictor.model)
    async with in_own_folder(request, ReadOptions) as (path, form):
        work = work_of_unread(path.stat().st_size, predictor.model)
        asked = scoring_of(services, predictor, path, form)
        return await services.workers.run(work, tasks.file_drift, asked)
