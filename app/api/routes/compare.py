"""A fair comparison of two versions."""

from fastapi import APIRouter, Request

from app.api import threads
from app.api.bodies import form_body, read_form
from app.api.services import AppServices, Services
from app.api.spool import own_folder
from app.errors import Conflict, Invalid, listed
from app.evaluation.metrics import CLASS_SCORES
from app.results.life import CompareMetric, Comparison
from app.scoring import tasks
from app.serving.cost import work_of_unread
from app.storage.database import SqlRow
from app.storage.datasets import stored_file
from app.storage.models import card_of, ref_of
from app.tables.options import ReadOptions

router = APIRouter(tags=["After release"])


class CompareForm(ReadOptions):
    a: str
    """Such as `churn:prod`."""
    b: str
    """Such as `churn`, the newest."""
    metric: CompareMetric | None = None
    """`auc` or `r2` by default."""


@router.post("/compare", openapi_extra=form_body(CompareForm, needs_file=False))
async def compare(request: Request, services: AppServices) -> Comparison:
    """On the labelled rows that neither learned from: those of `file`, or of their own data."""
    async with (
        own_folder() as folder,
        read_form(request, CompareForm, folder / "upload", needs_file=False) as (upload, form),
    ):
        a, b = [await threads.reading(services.storage.models.get, x) for x in (form.a, form.b)]
        pair, limits = (services.version(a), services.version(b)), services.settings.limits
        metric, options = _metric(a, b, form.metric), form.part(ReadOptions)
        if upload.filename:
            call = pair, upload.path, ReadOptions.parse(options), limits, metric
            work = 2 * work_of_unread(upload.path.stat().st_size)
            return await services.workers.run(work, tasks.compare_on_file, *call)
    if options:
        raise Invalid("ignored_field", f"{listed(options)} needs a file. Send one, or remove it.")
    datasets = [await threads.reading(_datasets, services, record) for record in (a, b)]
    files = tuple(list(map(stored_file, own)) for own in datasets)
    work = work_of_unread(sum(dataset["bytes"] for own in datasets for dataset in own))
    return await services.workers.run(work, tasks.compare_on_own_data, pair, files, limits, metric)


def _metric(a: SqlRow, b: SqlRow, asked: CompareMetric | None) -> CompareMetric:
    first, second = card_of(a), card_of(b)
    if (first["target"], first["classes"]) != (second["target"], second["classes"]):
        detail = f"{ref_of(a)} and {ref_of(b)} differ in their target or its classes"
        raise Invalid("not_comparable", f"{detail}, so their scores can't be compared.")
    has_classes = first["classes"] is not None
    if asked and (asked in CLASS_SCORES) != has_classes:
        detail = f"The metric {asked} isn't for {'classes' if has_classes else 'a number'}."
        raise Invalid("invalid_field", f"{detail} Choose another, or remove it.")
    return asked or ("auc" if has_classes else "r2")


def _datasets(services: Services, record: SqlRow) -> list[SqlRow]:
    if not all(datasets := services.storage.datasets.of_job(record["job_id"])):
        detail = f"A dataset of {ref_of(record)} has been deleted. Send a file of labelled rows."
        raise Conflict("missing_dataset", detail)
    return [dataset for dataset in datasets if dataset]
