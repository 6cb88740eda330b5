"""Aliases: stable names such as `churn:prod`, which point at one version at a time."""

from typing import Annotated, Any

from fastapi import Path, Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from app.api.bodies import json_body
from app.api.replies import Reply
from app.api.routes import Router
from app.api.services import AppServices, Services
from app.inputs import Options, parse_options

router = Router(tags=["Models"])
ModelName = Annotated[
    str, Path(pattern=r"^[A-Za-z0-9_.-]{1,64}$", description="Without a version.")
]
AliasName = Annotated[str, Path(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$", examples=["prod"])]


class AliasRequest(Options):
    version: int = Field(ge=1, lt=10**9)


class Alias(Reply):
    ref: str = Field(examples=["churn:prod"])
    model: str = Field(examples=["churn:3"])
    version: int
    previous: int | None
    """The version that it pointed at before: the way back."""


@router.put(
    "/models/{name}/aliases/{alias}", response_model=Alias, openapi_extra=json_body(AliasRequest)
)
async def set_alias(
    name: ModelName, alias: AliasName, request: Request, services: AppServices
) -> Any:
    """Point an alias at a version. No request fails while it moves."""
    version = parse_options(await request.body(), AliasRequest).version
    previous = await run_in_threadpool(_move, services, name, alias, version)
    return {
        "ref": f"{name}:{alias}",
        "model": f"{name}:{version}",
        "version": version,
        "previous": previous,
    }


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
def delete_alias(name: ModelName, alias: AliasName, services: AppServices) -> None:
    services.storage.models.remove_alias(name, alias)
    services.cache.refresh()


def _move(services: Services, name: str, alias: str, version: int) -> int | None:
    services.cache.get(f"{name}:{version}")  # a damaged model must not be released
    previous = services.storage.models.set_alias(name, alias, version)
    services.cache.refresh()
    return previous
