"""Commands for the machine that the server runs on."""

import os
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

if TYPE_CHECKING:
    from app.settings import Settings


def stop(message: str, code: int = 2) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(code)


def _settings() -> "Settings":
    from pydantic import ValidationError

    from app.settings import Settings

    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        name = "".join(f"FITSERVE_{str(part).upper()}: " for part in first["loc"][:1])
        stop(f"{name}{first['msg'].removeprefix('Value error, ')}.")


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    no_auth: Annotated[
        bool, typer.Option("--no-auth", help="Ask for no key, and answer only this machine.")
    ] = False,
) -> None:
    """Bring the database up to date, then serve the API and run jobs."""
    import uvicorn

    from app.api.access import is_loopback

    if no_auth:
        os.environ["FITSERVE_NO_AUTH"] = "1"
    if _settings().no_auth and not is_loopback(host):
        stop(f"Without keys the server listens on loopback only, not on {host}. Drop --no-auth.")
    uvicorn.run("app.main:app", host=host, port=port, access_log=False, proxy_headers=False)


def key() -> None:
    """Print the API key of the server that has these settings."""
    from app.errors import FitserveError
    from app.storage.storage import Storage

    settings = _settings()
    try:
        typer.echo(next(iter(settings.api_keys), "") or Storage(settings).database.generated_key())
    except FitserveError as error:
        stop(error.detail, 1)
