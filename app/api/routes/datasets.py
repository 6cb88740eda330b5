"""Stored tables."""

from anyio import from_thread
from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool

from app.api.bodies import form_body, read_form
from app.api.routes import Cursor, Limit
from app.api.services import AppServices, Services
from app.api.uploads import Upload
from app.jobs import tasks
from app.results.base import Listing
from app.results.datasets import Dataset, DatasetEntry, Description
from app.storage.database import SqlRow
from app.tables.options import ReadOptions

router = APIRouter(tags=["Datasets"])


@router.post("/datasets", status_code=201, openapi_extra=form_body(ReadOptions))
async def upload_dataset(request: Request, services: AppServices) -> Dataset:
    """Store a table and show how it was read, to check before training on it with POST /jobs."""
    staged = services.storage.datasets.staging_path()
    async with read_form(request, ReadOptions, staged) as (upload, options):
        dataset = await run_in_threadpool(_add, services, upload, options)
    return _described(dataset, dataset["description"])


@router.get("/datasets")
def list_datasets(
    services: AppServices, limit: Limit = 50, cursor: Cursor = None
) -> Listing[DatasetEntry]:
    page = services.storage.datasets.page(limit, cursor)
    return Listing(items=[_entry(dataset) for dataset in page.items], next=page.next)


@router.get("/datasets/{id}")
async def get_dataset(id: str, services: AppServices) -> Dataset:
    dataset = await run_in_threadpool(services.storage.datasets.get, id)
    options = ReadOptions.parse(dataset["options"])
    return _described(dataset, dataset["description"] or await _describe(services, id, options))


@router.delete("/datasets/{id}", status_code=204)
def delete_dataset(id: str, services: AppServices) -> None:
    """Delete a table. Models trained on it stay."""
    services.storage.datasets.delete(id)


def _entry(dataset: SqlRow) -> DatasetEntry:
    return DatasetEntry(
        id=dataset["id"],
        filename=dataset["filename"],
        bytes=dataset["bytes"],
        rows=dataset["rows"],
        created_at=dataset["created_at"],
    )


def _described(dataset: SqlRow, description: Description) -> Dataset:
    return {**_entry(dataset), **description}  # both have `rows`, which a call would refuse


def _add(services: Services, upload: Upload, options: ReadOptions) -> SqlRow:
    datasets = services.storage.datasets
    with datasets.receiving(*upload, options.part(ReadOptions)) as row:
        return datasets.add(row, from_thread.run(_describe, services, row["id"], options))


async def _describe(services: Services, id: str, options: ReadOptions) -> Description:
    data = tasks.Data(services.storage.store, id, options, services.settings.limits)
    return await services.in_worker(tasks.describe, data)
