"""Puts the routes, the gate and the services together."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi_offline import FastAPIOffline

from app.api import openapi, problems
from app.api.access import Keys
from app.api.gate import OPEN_PATHS, Gate
from app.api.routes import datasets, files, health, jobs, models, predict, quality
from app.api.services import Services
from app.settings import Settings

log = logging.getLogger(__name__)


def create_app(settings: Settings) -> Gate:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        services = Services(settings)
        try:
            yield {"services": services, "keys": _keys(services)}
        finally:
            services.close()

    app = FastAPIOffline(
        title="fitserve",
        summary="Turns a table into a served model.",
        description="Start with POST /train, then ask /metrics and /predict.",
        version=version("fitserve"),
        lifespan=lifespan,
        redoc_url=None,
        static_url="/static/swagger",
        swagger_ui_parameters={"validatorUrl": None},
        dependencies=[Depends(problems.refuse_unknown_parameters)],
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={Exception: _leave_to_the_gate},
    )
    for module in (jobs, predict, files, quality, models, datasets, health):
        app.include_router(module.router)
    problems.install(app)
    generate = app.openapi

    def document() -> dict[str, Any]:
        if app.openapi_schema is None:
            openapi.complete(generate(), OPEN_PATHS)
        return generate()

    app.openapi = document  # type: ignore[method-assign]
    return Gate(app, settings)


async def _leave_to_the_gate(request: Request, error: Exception) -> Response:
    raise error


def _keys(services: Services) -> Keys:
    settings = services.settings
    if settings.no_auth or settings.api_keys:
        return Keys(settings.api_keys)
    log.warning(
        "Requests need a key. `fitserve key` prints it; "
        "with Compose, run `docker compose exec api fitserve key`."
    )
    return Keys([services.storage.database.generated_key()])
