"""A failure as one line and an exit code."""

import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, NoReturn

import typer

from fitserve.errors import FitserveError, Unreachable
from fitserve.scores import plain

REFUSED, MISUSED, UNREACHABLE, FAILED_GATE, INTERRUPTED = 1, 2, 3, 4, 130


def stop(message: str, code: int = MISUSED) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(code)


def with_exit_codes(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda text, *_, **__: typer.echo(plain(str(text)), err=True)
                command(**arguments)
        except FitserveError as error:
            stop(plain(error.detail), UNREACHABLE if isinstance(error, Unreachable) else REFUSED)

    return run
