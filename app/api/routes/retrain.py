"""A name's next version, with the settings of one that it has."""

from dataclasses import replace
from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from app.api import threads
from app.api.bodies import form_body, read_form_to_store
from app.api.routes.jobs import QUEUED, RetryKey, TrainForm, reply_with_job, retry_of
from app.api.routes.models import Ref
from app.api.services import AppServices, Services
from app.api.uploads import Upload
from app.errors import Conflict, Invalid, listed
from app.model.fields import CodeField
from app.model.signature import Signature
from app.results.jobs import Job
from app.scoring.next_file import settled_options
from app.serving.cost import work_of_unread
from app.storage.database import SqlRow
from app.storage.jobs import Retry
from app.storage.models import card_of, ref_of
from app.tables.options import ReadOptions
from app.training.inherited import DRAWING_FIELDS, SPLIT_FIELDS, base_spec, changes, overridden
from app.training.spec import TrainSpec

router = APIRouter(tags=["After release"])


class RetrainForm(TrainForm):
    target: str = ""
    """A field that isn't given is as in the version."""
    mode: Literal["append", "replace"] = "append"
    """Train on the version's data and then the file, or on the file alone."""


@router.post(
    "/models/{ref}/retrain",
    response_model=Job,
    responses=QUEUED,
    openapi_extra=form_body(RetrainForm, needs_file=False, has_defaults=False),
)
async def retrain(
    ref: Ref,
    request: Request,
    response: Response,
    services: AppServices,
    idempotency_key: RetryKey = None,
) -> Job | Response:
    """Train the name's next version with this one's settings. Its held-out rows stay held out."""
    storage = services.storage
    record = await threads.reading(storage.models.get, ref)
    receiving = read_form_to_store(request, RetrainForm, storage.store, needs_file=False)
    async with receiving as (upload, form):
        file = upload if upload.filename else None
        retry = await threads.storing(retry_of, idempotency_key, form, file, ref)
        job = await threads.reading(storage.jobs.earlier, retry)
        job = job or await _queue(services, record, form, file, retry)
    return await reply_with_job(job, form.wait, request, response, services)


async def _queue(
    services: Services, record: SqlRow, form: RetrainForm, file: Upload | None, retry: Retry | None
) -> SqlRow:
    storage, ref, given = services.storage, ref_of(record), form.part(TrainSpec)
    if not file and (form.mode == "replace" or form.part(ReadOptions)):
        what = listed(form.part(ReadOptions)) or "mode=replace"
        raise Invalid("ignored_field", f"{what} needs a file. Send one, or remove it.")
    signature = (await services.predictor(ref)).model.signature
    asked = (await threads.reading(storage.jobs.get, record["job_id"]))["spec"]
    inherited = base_spec(asked, card_of(record), signature)
    spec = TrainSpec.parse(overridden(inherited, given))
    datasets = await threads.reading(storage.datasets.of_job, record["job_id"])
    if form.mode == "append" and not all(datasets):
        detail = f"A dataset of {ref} has been deleted. Send all the rows, with mode=replace."
        raise Conflict("missing_dataset", detail)
    parts = [dataset["id"] for dataset in datasets if dataset and form.mode == "append"]
    split_fields = SPLIT_FIELDS if file else (*SPLIT_FIELDS, *DRAWING_FIELDS)
    keeps_split = not any(
        changes(card_of(record)["options"] | inherited, given, name) for name in split_fields
    )
    base = {"ref": ref, "parts": len(parts), "keeps_split": keeps_split}
    job = form.name or record["name"], spec.part(TrainSpec)
    if not file:
        return await threads.writing(storage.jobs.add, *job, parts, retry, base)
    last: dict[str, Any] = next((x["options"] for x in reversed(datasets) if x), {})
    needed = _needed(signature, spec, is_new_target=changes(inherited, given, "target"))
    call = (
        settled_options,
        file.path,
        needed,
        last,
        form.part(ReadOptions),
        services.settings.limits,
    )
    options = await services.workers.run(work_of_unread(file.path.stat().st_size), *call)
    return await threads.storing(storage.add_job, *job, parts, (*file, options), retry, base)


def _needed(signature: Signature, spec: TrainSpec, is_new_target: bool) -> Signature:
    kept = {*(spec.features or ()), spec.exposure}
    features = tuple(field for field in signature.features if field.name in kept)
    target = CodeField(name=spec.target) if is_new_target else signature.target
    return replace(signature, features=features, target=target)
