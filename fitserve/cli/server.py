"""Commands for the machine that the server runs on."""

import gc
import logging
import os
import sys
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Annotated

import typer

from fitserve.cli.exits import stop
from fitserve.server_code import ROOT

if TYPE_CHECKING:
    from app.settings import Settings
    from app.storage.storage import Storage


def prefer_own_code() -> None:
    """Else an `app.py` on PYTHONPATH would pass for the server, here and in its workers."""
    sys.path.insert(0, str(ROOT))


def _settings() -> "Settings":
    from pydantic import ValidationError

    from app.settings import Settings

    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        name = "".join(f"FITSERVE_{str(part).upper()}: " for part in first["loc"][:1])
        stop(f"{name}{first['msg'].removeprefix('Value error, ')}.")


def _storage() -> "Storage":
    from app.errors import FitserveError
    from app.storage.storage import Storage

    logging.disable(logging.WARNING)  # the line below says the same
    try:
        return Storage(_settings())
    except (FitserveError, OSError) as error:
        why = " ".join([str(error), *getattr(error, "__notes__", [])])
        stop(f"fitserve can't open its database or store. {why}", 1)
    except ModuleNotFoundError as error:
        stop(f"These settings need {error.name}. Install fitserve's postgres or s3 extra.")
    finally:
        logging.disable(logging.NOTSET)


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="API processes.")] = 1,
    no_auth: Annotated[
        bool, typer.Option("--no-auth", help="Ask for no key, and answer only this machine.")
    ] = False,
) -> None:
    """Bring the database up to date, then serve the API and run jobs."""
    prefer_own_code()
    gc.set_threshold(50_000)  # collections would take a tenth of the start-up
    import uvicorn

    from app.api.access import is_loopback
    from app.storage import scratch

    if no_auth:
        os.environ["FITSERVE_NO_AUTH"] = "1"
    settings = _settings()
    if settings.no_auth and not is_loopback(host):
        stop(f"Without keys the server listens on loopback only, not on {host}. Drop --no-auth.")
    _storage().close()  # says in one line if the database or the store is out of reach
    scratch.claim()
    try:
        if workers > 1:
            os.environ.setdefault("PROMETHEUS_MULTIPROC_DIR", mkdtemp())
        uvicorn.run(
            "app.main:app",
            host=host,
            port=port,
            workers=workers,
            log_config=None,
            proxy_headers=False,
            server_header=False,
            http="app.api.connection:Connection",
            ws="none",
            timeout_graceful_shutdown=settings.shutdown_seconds,
            timeout_keep_alive=75,
            timeout_worker_healthcheck=30,
        )
    finally:
        scratch.release()


def key() -> None:
    """Print the API key of the server that has these settings."""
    prefer_own_code()
    settings = _settings()
    is_located = settings.model_fields_set & {"store", "database_url"}
    if not (settings.api_keys or is_located or Path(settings.store, "fitserve.db").exists()):
        stop(
            "No server was started in this folder. Run this in its folder, or set FITSERVE_STORE.",
            1,
        )
    typer.echo(next(iter(settings.api_keys), "") or _storage().database.secret("api_key"))
