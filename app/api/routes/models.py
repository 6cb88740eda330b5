"""The catalogue of models."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from pydantic import Field

from app.api import threads
from app.api.bodies import json_body, read_json
from app.api.routes import Cursor, Limit
from app.api.services import AppServices, Services
from app.evaluation import plots
from app.inputs import Options, Threshold
from app.results.base import Listing
from app.results.cards import ModelCard, ShownCard
from app.scoring import reports
from app.storage.database import SqlRow
from app.storage.models import card_of, ref_of

router = APIRouter(tags=["Models"])
REF_HELP = "`churn:3` is that version, `churn` the newest, and `churn:prod` an alias."
Ref = Annotated[str, Path(description=REF_HELP)]


class VersionRequest(Options):
    threshold: Threshold = Field(examples=[0.3])


@router.get("/models")
def list_models(
    services: AppServices, name: str | None = None, limit: Limit = 50, cursor: Cursor = None
) -> Listing[ModelCard]:
    """Every version of every model, or of the one that `name` gives."""
    page = services.storage.models.page(name, limit, cursor)
    return Listing(items=_cards(services, page.items), next=page.next)


@router.get("/models/{ref}")
def get_model(ref: Ref, services: AppServices) -> ModelCard:
    return _cards(services, [services.storage.models.get(ref)])[0]


@router.delete("/models/{ref}", status_code=204)
async def delete_model(ref: Ref, services: AppServices) -> None:
    """Delete one exact version, unless it has an alias. Its number is never used again."""
    record = await services.change(services.storage.models.delete, ref)
    await threads.tidy(services.storage.models.release, record)


@router.post("/models/{ref}/versions", status_code=201, openapi_extra=json_body(VersionRequest))
async def add_version(ref: Ref, request: Request, services: AppServices) -> ModelCard:
    """Save the same weights as a new version with another default threshold."""
    asked = await read_json(request, VersionRequest)
    models = services.storage.models
    record = await threads.reading(models.get, ref)
    predictor = await services.predictor(ref_of(record))
    model = replace(predictor.model, threshold=predictor.threshold(asked.threshold))
    card = card_of(record).copy()
    card["threshold"] = asked.threshold
    card["summary"] = await services.on_version(record, reports.summary, asked.threshold)
    copy = await services.change(models.add_copy, record, model.to_data(), card, on=threads.storing)
    return _card(copy, [])


@router.get(
    "/models/{ref}/artifact",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
async def download_model(ref: Ref, services: AppServices) -> Response:
    """The joblib file: a dict of numpy arrays and plain values."""
    record = await threads.reading(services.storage.models.get, ref)
    saved_as = f'attachment; filename="{record["name"]}-{record["version"]}.joblib"'
    content = await threads.storing(services.storage.models.artifact, record)
    return Response(content, 200, {"Content-Disposition": saved_as}, "application/octet-stream")


def _cards(services: Services, records: list[SqlRow]) -> list[ModelCard]:
    aliases = services.storage.models.aliases(records)
    return [_card(record, aliases[ref_of(record)]) for record in records]


def _card(record: SqlRow, aliases: list[str]) -> ModelCard:
    card = card_of(record)
    shown: ShownCard = card.copy()
    shown.setdefault("partitions", 1)
    return ModelCard(
        **shown,
        ref=ref_of(record),
        name=record["name"],
        version=record["version"],
        aliases=aliases,
        example={"model": ref_of(record), "rows": [card["example_row"]]},
        plots=plots.available(card),
        job_id=record["job_id"],
        dataset_id=record["dataset_id"],
        created_at=record["created_at"],
    )
