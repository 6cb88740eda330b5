"""Aliases: stable names such as `churn:prod`, which point at one version at a time."""

from typing import Annotated

from fastapi import APIRouter, Path, Request
from pydantic import Field

from app.api.bodies import json_body, read_json
from app.api.routes import Cursor, Limit
from app.api.services import AppServices
from app.inputs import Options
from app.results.base import Listing, Result
from app.results.life import AliasMove

router = APIRouter(tags=["Models"])
ModelName = Annotated[
    str, Path(pattern=r"^[A-Za-z0-9_.-]{1,64}$", description="Without a version.")
]
AliasName = Annotated[str, Path(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$", examples=["prod"])]


class AliasRequest(Options):
    version: int = Field(ge=1, lt=10**9)
    force: bool = False
    """Move it even if the version needs other columns, or answers with other classes."""


class Alias(Result):
    ref: Annotated[str, Field(examples=["churn:prod"])]
    model: Annotated[str, Field(examples=["churn:3"])]
    version: int
    previous: int | None
    """The version that it pointed at before: the way back."""


@router.put("/models/{name}/aliases/{alias}", openapi_extra=json_body(AliasRequest))
async def set_alias(
    name: ModelName, alias: AliasName, request: Request, services: AppServices
) -> Alias:
    """Point an alias at a version. No request fails while it moves."""
    asked = await read_json(request, AliasRequest)
    model = f"{name}:{asked.version}"
    await services.predictor(model)  # a damaged model must not be released
    move = services.storage.aliases.move
    previous = await services.change(move, name, alias, asked.version, asked.force)
    return Alias(ref=f"{name}:{alias}", model=model, version=asked.version, previous=previous)


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
async def delete_alias(name: ModelName, alias: AliasName, services: AppServices) -> None:
    await services.change(services.storage.aliases.remove, name, alias)


@router.get("/models/{name}/aliases/{alias}/history")
def get_alias_history(
    name: ModelName,
    alias: AliasName,
    services: AppServices,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Listing[AliasMove]:
    """Each move, newest first."""
    page = services.storage.aliases.history(name, alias, limit, cursor)
    moves = [
        AliasMove(
            version=x["version"],
            previous=x["previous"],
            forced=x["forced"],
            created_at=x["created_at"],
        )
        for x in page.items
    ]
    return Listing(items=moves, next=page.next)
