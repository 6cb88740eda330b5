"""Puts the routes, the gate and the services together."""

import asyncio
import logging
import os
import signal
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi_offline import FastAPIOffline

from app.api import openapi, page, problems
from app.api.access import Keys
from app.api.bodies import form_paths
from app.api.gate import Gate
from app.api.routes import (
    aliases,
    compare,
    datasets,
    drift,
    export,
    files,
    jobs,
    models,
    operations,
    outcomes,
    plots,
    predict,
    protocols,
    quality,
    retrain,
)
from app.api.services import Services
from app.settings import Settings

log = logging.getLogger(__name__)
_CLOSING_SECONDS = 5


def create_app(settings: Settings) -> Gate:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        services = Services(settings)
        _before_shutdown(services.begin_stopping, settings.shutdown_seconds + _CLOSING_SECONDS)
        try:
            yield {"services": services, "keys": _keys(services)}
        finally:
            # uvicorn has cancelled the requests that outlasted its grace period. Let them reply.
            if cancelled := [task for task in asyncio.all_tasks() if task.cancelling()]:
                await asyncio.wait(cancelled, timeout=_CLOSING_SECONDS / 2)
            services.close()

    app = FastAPIOffline(
        title="fitserve",
        summary="Turns a table into a served model.",
        description="Start with POST /train, then ask /metrics and /predict.",
        version=version("fitserve"),
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        static_url="/static/swagger",
        swagger_ui_parameters={"validatorUrl": None},
        dependencies=[Depends(problems.refuse_unknown_parameters)],
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={Exception: _leave_to_the_gate},
    )
    forms = []
    for module in (
        jobs,
        predict,
        files,
        quality,
        plots,
        models,
        aliases,
        drift,
        export,
        retrain,
        compare,
        outcomes,
        datasets,
        protocols,
        operations,
    ):
        app.include_router(module.router)
        forms += form_paths(module.router)
    problems.install(app)
    page.install(app)
    generate = app.openapi

    def document() -> dict[str, Any]:
        if app.openapi_schema is None:
            openapi.complete(generate())
        return generate()

    app.openapi = document  # type: ignore[method-assign]
    return Gate(app, settings, forms)


def _before_shutdown(action: Callable[[], None], most_seconds: float) -> None:
    """uvicorn waits for open requests before it tells the app, and some of ours wait on a job."""
    if threading.current_thread() is not threading.main_thread():
        return
    loop = asyncio.get_running_loop()

    def begin() -> None:
        # A call to the store or the database may hang. Nothing is lost by a sudden end.
        deadline = threading.Timer(most_seconds, os._exit, [1])
        deadline.daemon = True
        deadline.start()
        action()

    for number in (signal.SIGINT, signal.SIGTERM):
        if callable(previous := signal.getsignal(number)):

            def handler(*arguments: Any, then: Callable[..., Any] = previous) -> None:
                loop.call_soon_threadsafe(begin)
                then(*arguments)

            signal.signal(number, handler)


async def _leave_to_the_gate(request: Request, error: Exception) -> Response:
    raise error


def _keys(services: Services) -> Keys:
    settings = services.settings
    if settings.no_auth or settings.api_keys:
        return Keys(settings.api_keys, settings.predict_keys)
    log.warning(
        "Requests need a key. `fitserve key` prints it; "
        "with Compose, run `docker compose exec api fitserve key`."
    )
    return Keys([services.storage.database.secret("api_key")], settings.predict_keys)
