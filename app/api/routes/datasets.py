"""Stored tables."""

from typing import Any

from anyio import from_thread
from fastapi import Request
from starlette.concurrency import run_in_threadpool

from app.api.bodies import form_body, read_form
from app.api.replies import Cursor, Dataset, DatasetEntry, Limit, Listing
from app.api.routes import Router
from app.api.services import AppServices, Services
from app.api.uploads import Upload
from app.jobs import tasks
from app.storage.database import SqlRow
from app.tables.options import ReadOptions

router = Router(tags=["Datasets"])


@router.post(
    "/datasets", status_code=201, response_model=Dataset, openapi_extra=form_body(ReadOptions)
)
async def upload_dataset(request: Request, services: AppServices) -> Any:
    """Store a table and show how it was read, to check before training on it with POST /jobs."""
    staged = services.storage.datasets.staging_path()
    async with read_form(request, ReadOptions, staged) as (upload, options):
        dataset = await run_in_threadpool(_add, services, upload, options)
    return {**dataset, **dataset["description"]}


@router.get("/datasets", response_model=Listing[DatasetEntry])
def list_datasets(services: AppServices, limit: Limit = 50, cursor: Cursor = None) -> Any:
    return services.storage.datasets.page(limit, cursor)._asdict()


@router.get("/datasets/{id}", response_model=Dataset)
async def get_dataset(id: str, services: AppServices) -> Any:
    dataset = await run_in_threadpool(services.storage.datasets.get, id)
    options = ReadOptions.parse(dataset["options"])
    return {**dataset, **(dataset["description"] or await _describe(services, id, options))}


@router.delete("/datasets/{id}", status_code=204)
def delete_dataset(id: str, services: AppServices) -> None:
    """Delete a table. Models trained on it stay."""
    services.storage.datasets.delete(id)


def _add(services: Services, upload: Upload, options: ReadOptions) -> SqlRow:
    datasets = services.storage.datasets
    with datasets.receiving(*upload, options.part(ReadOptions)) as row:
        return datasets.add(row, from_thread.run(_describe, services, row["id"], options))


async def _describe(services: Services, id: str, options: ReadOptions) -> dict[str, Any]:
    data = tasks.Data(services.storage.store, id, options, services.settings.limits)
    return await services.in_worker(tasks.describe, data)
