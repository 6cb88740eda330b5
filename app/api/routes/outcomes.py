"""True outcomes, for the answers that were kept by id."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Request
from fastapi import Path as PathPart

from app.api import threads
from app.api.answers import spooled
from app.api.bodies import form_body, json_body
from app.api.routes.files import in_own_folder
from app.api.services import AppServices, Services
from app.results.life import Matches
from app.scoring import outcomes
from app.scoring.outcomes import OutcomesForm, OutcomesRequest
from app.serving.cost import work_of_unread
from app.storage.batches import read_batches
from app.storage.models import card_of

router = APIRouter(tags=["After release"])
_MOST_VERSIONS = 100
_BODY = json_body(OutcomesRequest)
_BODY["requestBody"]["content"] |= form_body(OutcomesForm)["requestBody"]["content"]


@router.post("/models/{name}/outcomes", openapi_extra=_BODY)
async def add_outcomes(
    name: Annotated[str, PathPart(description="A version or an alias stands for its name.")],
    request: Request,
    services: AppServices,
) -> Matches:
    """They count for every version of the name that answered these ids."""
    target = (await services.predictor(name)).model.signature.target
    name = name.partition(":")[0]
    versions = await threads.reading(services.storage.models.page, name, _MOST_VERSIONS, None)
    cards = [card for card in map(card_of, versions.items) if card["target"] == target.name]
    target = outcomes.with_classes(target, [x for card in cards for x in card["classes"] or ()])
    if "multipart/" in request.headers.get("content-type", "").lower():
        async with in_own_folder(request, OutcomesForm) as (path, form):
            call = outcomes.from_file, path, target, form, services.settings.limits
            unused = await services.workers.run(work_of_unread(path.stat().st_size), *call)
            return await _store(services, name, path, unused)
    async with spooled(b"", True, request.receive) as path:
        work = work_of_unread(path.stat().st_size)
        unused = await services.workers.run(work, outcomes.from_json, path, target)
        return await _store(services, name, path, unused)


async def _store(services: Services, name: str, body: Path, unused: outcomes.Unused) -> Matches:
    await threads.scanning(services.recorder.flush)
    ids = matched = 0
    batches = read_batches(outcomes.read_path(body))
    while batch := await threads.spooling(next, batches, list[Any]()):
        matched += await threads.scanning(services.storage.traffic.add_outcomes, name, batch)
        ids += len(batch)
    return Matches(
        matched=matched, unmatched=ids - matched, skipped=unused.skipped, repeated=unused.repeated
    )
