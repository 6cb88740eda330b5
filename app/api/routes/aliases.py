"""Aliases: stable names such as `churn:prod`, which point at one version at a time."""

from typing import Annotated

from fastapi import APIRouter, Path, Request
from pydantic import Field

from app.api.bodies import json_body, read_json
from app.api.services import AppServices
from app.inputs import Options
from app.results.base import Result

router = APIRouter(tags=["Models"])
ModelName = Annotated[
    str, Path(pattern=r"^[A-Za-z0-9_.-]{1,64}$", description="Without a version.")
]
AliasName = Annotated[str, Path(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$", examples=["prod"])]


class AliasRequest(Options):
    version: int = Field(ge=1, lt=10**9)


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
    version = (await read_json(request, AliasRequest)).version
    await services.predictor(model := f"{name}:{version}")  # a damaged model must not be released
    previous = await services.change(services.storage.models.set_alias, name, alias, version)
    return Alias(ref=f"{name}:{alias}", model=model, version=version, previous=previous)


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
async def delete_alias(name: ModelName, alias: AliasName, services: AppServices) -> None:
    await services.change(services.storage.models.remove_alias, name, alias)
