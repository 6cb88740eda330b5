"""The arguments that several commands have."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fitserve.cli.exits import stop

AsJson = Annotated[bool, Option("--json", help="Print the server's JSON.")]
Ref = Annotated[str, Argument(help="Such as churn, churn:3 or churn:prod.")]
Threshold = Annotated[float | None, Option(help="In place of the model's own.")]
Table = Annotated[Path, Argument(exists=True, dir_okay=False, help="The table.")]
MaybeTable = Annotated[Path | None, Argument(exists=True, dir_okay=False, help="A table.")]
Wait = Annotated[bool, Option(help="Follow the job to its end.")]
Since = Annotated[str | None, Option(help="A date or a time, in UTC.")]
Fields = Annotated[
    list[str] | None,
    Option(
        "--set", "-s", metavar="FIELD=VALUE", help="Any other field of the route, such as decimal=,"
    ),
]
Hyperparameters = Annotated[
    list[str] | None,
    Option("--param", "-p", metavar="NAME=VALUE", help="A hyperparameter, such as C=10."),
]


def pairs(given: list[str] | None, **usual: Any) -> dict[str, Any]:
    """What is given replaces what is `usual`."""
    if bad := [each for each in given or [] if "=" not in each]:
        stop(f"Write {bad[0]!r} as NAME=VALUE.")
    return usual | dict(each.split("=", 1) for each in given or [])


def training_fields(hyperparameters: list[str] | None, fields: list[str] | None) -> dict[str, Any]:
    if not hyperparameters:
        return pairs(fields)
    if "hyperparameters" in pairs(fields):
        stop("Give hyperparameters with -p or with -s, not both.")
    given = {name: _typed(text) for name, text in pairs(hyperparameters).items()}
    return {"hyperparameters": json.dumps(given)} | pairs(fields)


def _typed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
