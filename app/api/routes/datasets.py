"""Stored tables."""

from fastapi import APIRouter, Request

from app.api import threads
from app.api.bodies import form_body, json_body, read_form_to_store, read_json
from app.api.routes import Cursor, Limit
from app.api.services import AppServices, Services
from app.api.uploads import Upload
from app.jobs import tasks
from app.partitions.data import Data
from app.results.base import Listing
from app.results.datasets import Dataset, DatasetEntry, Description
from app.serving.cost import work_of_unread
from app.storage.database import SqlRow
from app.storage.datasets import stored_file
from app.storage.handles import StoredFile
from app.tables.options import ReadOptions

router = APIRouter(tags=["Datasets"])


@router.post("/datasets", status_code=201, openapi_extra=form_body(ReadOptions))
async def upload_dataset(request: Request, services: AppServices) -> Dataset:
    """Store a table and show how it was read, to check before training on it with POST /jobs."""
    store = services.storage.store
    async with read_form_to_store(request, ReadOptions, store) as (upload, options):
        work, limits = work_of_unread(upload.path.stat().st_size), services.settings.limits
        read = await services.workers.run(work, tasks.describe_upload, upload.path, options, limits)
        dataset = await threads.storing(_add, services, upload, options, read)
    return _described(dataset, dataset["description"])


@router.get("/datasets")
def list_datasets(
    services: AppServices, limit: Limit = 50, cursor: Cursor = None
) -> Listing[DatasetEntry]:
    page = services.storage.datasets.page(limit, cursor)
    return Listing(items=[_entry(dataset) for dataset in page.items], next=page.next)


@router.get("/datasets/{id}")
async def get_dataset(id: str, services: AppServices) -> Dataset:
    dataset = await threads.reading(services.storage.datasets.get, id)
    description = dataset["description"] or await _describe(services, stored_file(dataset))
    return _described(dataset, description)


@router.post("/datasets/{id}/reread", status_code=201, openapi_extra=json_body(ReadOptions))
async def reread_dataset(id: str, request: Request, services: AppServices) -> Dataset:
    """A new dataset of the same file, read with these options in place of its own."""
    options = await read_json(request, ReadOptions)
    datasets = services.storage.datasets
    source = await threads.reading(datasets.get, id)
    description = await _describe(services, stored_file(source)._replace(options=options))
    copy = await threads.storing(datasets.add_copy, source, options.part(ReadOptions), description)
    return _described(copy, description)


@router.delete("/datasets/{id}", status_code=204)
async def delete_dataset(id: str, services: AppServices) -> None:
    """Delete a table. Models trained on it stay."""
    await threads.writing(services.storage.datasets.delete, id)
    await threads.tidy(services.storage.store.delete, "datasets", id)


def _entry(dataset: SqlRow) -> DatasetEntry:
    return DatasetEntry(
        id=dataset["id"],
        filename=dataset["filename"],
        bytes=dataset["bytes"],
        rows=dataset["rows"],
        created_at=dataset["created_at"],
    )


def _described(dataset: SqlRow, description: Description) -> Dataset:
    # Both have `rows`, which a call would refuse.
    return {**_entry(dataset), **description, "options": dataset["options"]}


def _add(
    services: Services, upload: Upload, options: ReadOptions, description: Description
) -> SqlRow:
    datasets = services.storage.datasets
    with datasets.receiving(*upload, options.part(ReadOptions)) as row:
        return datasets.add(row, description)


async def _describe(services: Services, file: StoredFile) -> Description:
    data = Data(services.storage.store, (file,), services.settings.limits)
    try:
        return await services.workers.run(work_of_unread(file.bytes), tasks.describe, data)
    except Exception:  # a 404, if its file went because it did
        await threads.reading(services.storage.datasets.get, file.id)
        raise
