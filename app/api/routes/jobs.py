"""Training: /train and /jobs."""

import hashlib
import json
import re
import secrets
from contextlib import suppress
from typing import Annotated, Any, Self

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import ConfigDict, Field, model_validator

from app.api import threads
from app.api.bodies import form_body, json_body, read_form_to_store, read_json
from app.api.events import job_events, job_reply
from app.api.problems import problem_response
from app.api.routes import Cursor, Limit
from app.api.services import AppServices, Services
from app.api.uploads import Upload
from app.errors import Invalid, Unavailable
from app.results.base import Listing
from app.results.jobs import UNFINISHED, Job, Status
from app.storage.database import SqlRow
from app.storage.jobs import Retry
from app.tables.options import ReadOptions
from app.training.spec import TrainSpec

router = APIRouter(tags=["Training"])
_LONGEST_WAIT = 300
_MOST_PARTS = 4096
QUEUED: dict[int | str, dict[str, Any]] = {
    202: {"model": Job, "description": "The job is queued or running."}
}
RetryKey = Annotated[
    str | None,
    Header(pattern="^[ -~]{0,255}$", description="A retry with the same key gets the same job."),
]


class _Waiting(TrainSpec):
    wait: float = Field(0, ge=0, le=_LONGEST_WAIT)
    """Seconds to wait for the job before replying."""


class TrainForm(ReadOptions, _Waiting):
    pass


class JobRequest(_Waiting):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"dataset_id": "…", "target": "churn", "wait": 60}]}
    )
    dataset_id: str | None = None
    """From POST /datasets."""
    dataset_ids: list[str] | None = Field(None, min_length=1, max_length=_MOST_PARTS)
    """In its place: the parts of one table, which have the same columns."""

    @property
    def parts(self) -> list[str]:
        return self.dataset_ids or [self.dataset_id or ""]

    @model_validator(mode="after")
    def _has_one_table(self) -> Self:
        if (self.dataset_id is None) == (self.dataset_ids is None):
            detail = "The field 'dataset_id' is required, or 'dataset_ids', not both."
            raise Invalid("invalid_field", detail)
        if len(set(self.parts)) < len(self.parts):
            raise Invalid("invalid_field", "dataset_ids has one id twice. Take one out.")
        return self


@router.post("/train", response_model=Job, responses=QUEUED, openapi_extra=form_body(TrainForm))
async def train(
    request: Request, response: Response, services: AppServices, idempotency_key: RetryKey = None
) -> Job | Response:
    """Upload a table and train a model on it. Only `file` and `target` are required."""
    if not idempotency_key:  # refuse before the upload is read; a retry may need no room
        await threads.reading(services.storage.jobs.check_room)
    async with read_form_to_store(request, TrainForm, services.storage.store) as (upload, form):
        job = await threads.storing(_queue_upload, services, upload, form, idempotency_key)
    return await reply_with_job(job, form.wait, request, response, services)


@router.post("/jobs", response_model=Job, responses=QUEUED, openapi_extra=json_body(JobRequest))
async def train_on_dataset(
    request: Request, response: Response, services: AppServices, idempotency_key: RetryKey = None
) -> Job | Response:
    """Train a model on a stored dataset, or on several as one table."""
    asked = await read_json(request, JobRequest)
    job = await threads.writing(_queue, services, asked, idempotency_key)
    return await reply_with_job(job, asked.wait, request, response, services)


@router.get("/jobs")
def list_jobs(
    services: AppServices, status: Status | None = None, limit: Limit = 50, cursor: Cursor = None
) -> Listing[Job]:
    page = services.storage.jobs.page(status, limit, cursor)
    return Listing(items=[job_reply(job) for job in page.items], next=page.next)


@router.get("/jobs/{id}")
async def get_job(
    id: str, services: AppServices, wait: Annotated[float, Query(ge=0, le=_LONGEST_WAIT)] = 0
) -> Job:
    """A job's state, after waiting up to `wait` seconds for it to end."""
    return job_reply(await services.job(id, wait))


@router.get(
    "/jobs/{id}/events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def follow_job(id: str, services: AppServices) -> StreamingResponse:
    """Server-sent events: `progress`, each `trial` and `epoch` so far and to come, and `end`."""
    events = job_events(services, await services.job(id))
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(events, headers=headers, media_type="text/event-stream")


@router.post("/jobs/{id}/cancel")
async def cancel_job(id: str, services: AppServices) -> Job:
    """Stop a queued or running job."""
    job = await threads.writing(services.storage.jobs.cancel, id)
    await threads.tidy(services.storage.datasets.release, job["id"])
    return job_reply(job)


def _queue_upload(services: Services, upload: Upload, form: TrainForm, key: str | None) -> SqlRow:
    storage = services.storage
    retry = retry_of(key, form, upload)
    if retry and (job := storage.jobs.earlier(retry)):
        return job
    name, file = form.name or _name_after(upload.filename), (*upload, form.part(ReadOptions))
    return storage.add_job(name, form.part(TrainSpec), [], file, retry)


def _queue(services: Services, asked: JobRequest, key: str | None) -> SqlRow:
    storage = services.storage
    retry = retry_of(key, asked)
    if retry and (job := storage.jobs.earlier(retry)):
        return job
    name = asked.name or _name_after(storage.datasets.get(asked.parts[0])["filename"])
    return storage.jobs.add(name, asked.part(TrainSpec), asked.parts, retry)


def retry_of(
    key: str | None, asked: _Waiting, upload: Upload | None = None, base: str = ""
) -> Retry | None:
    if not key:
        return None
    digest = hashlib.sha256(json.dumps(asked.model_dump(exclude={"wait"}), sort_keys=True).encode())
    digest.update(base.encode())
    if upload:
        with upload.path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return Retry(key, digest.hexdigest())


def _name_after(filename: str) -> str:
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", filename.partition(".")[0]).strip("-_")
    return f"{stem[:50] or 'model'}-{secrets.token_hex(3)}"


async def reply_with_job(
    job: SqlRow, wait: float, request: Request, response: Response, services: Services
) -> Job | Response:
    services.runner.wake()
    if wait:
        with suppress(Unavailable):  # the job is accepted all the same
            job = await services.job(job["id"], wait)
    location = {"Location": f"{request.scope['root_path']}/jobs/{job['id']}"}
    if job["status"] == Status.FAILED:
        return problem_response(job["error"], location)
    response.headers.update(location)
    response.status_code = 202 if job["status"] in UNFINISHED else 200
    return job_reply(job)
