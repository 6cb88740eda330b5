"""Commands for a model after its release."""

from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option

from fitserve import Client
from fitserve.cli import show
from fitserve.cli.exits import FAILED_GATE, stop
from fitserve.cli.gate import Gate, Least, Most
from fitserve.cli.options import (
    AsJson,
    Fields,
    Hyperparameters,
    MaybeTable,
    Ref,
    Since,
    Table,
    Threshold,
    Wait,
    pairs,
    training_fields,
)
from fitserve.cli.remote import finish, report_scores
from fitserve.client import alias_route


def retrain(
    model: Ref,
    file: MaybeTable = None,
    replace: Annotated[bool, Option("--replace", help="Train on the file alone.")] = False,
    hyperparameters: Hyperparameters = None,
    fields: Fields = None,
    least: Least = None,
    most: Most = None,
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Train a model's next version, with its settings, on its data and a new file."""
    client, gate = Client(), Gate.of(least, most, wait)
    form: dict[str, Any] = {"mode": "replace" if replace else None} | training_fields(
        hyperparameters, fields
    )
    finish(client, client.model(model).submit_retrain(file, **form), wait, gate, as_json)


def evaluate(
    model: Ref,
    file: Table,
    threshold: Threshold = None,
    fields: Fields = None,
    least: Least = None,
    most: Most = None,
    as_json: AsJson = False,
) -> None:
    """Show how good a model is on a file of new labelled rows."""
    gate, form = Gate.of(least, most), pairs(fields, threshold=threshold)
    report_scores(Client().model(model).evaluate(file, **form), gate, as_json)


def drift(
    model: Ref,
    file: MaybeTable = None,
    since: Since = None,
    until: Since = None,
    fail: Annotated[bool, Option("--fail", help="Exit with 4 if anything has drifted.")] = False,
    fields: Fields = None,
    as_json: AsJson = False,
) -> None:
    """Show how far served rows, or a file's, have moved from the training rows."""
    if (file and (since or until)) or (fields and not file):
        stop("Give a file, with --set if you like; or --since and --until.")
    found = Client().model(model).drift(file, **pairs(fields, since=since, until=until))
    drifted = [each for each in (*found["columns"], found["score"]) if each["drifted"]]
    if as_json:
        show.as_json(found)
    elif found["rows"]:
        verdict = "drift" if drifted else "no drift"
        noun = "row" if found["rows"] == 1 else "rows"
        show.out.print(f"{found['model']}: {verdict} in {found['rows']:,} {noun}", style="bold")
        if drifted:
            rows = ([each["name"], each["distance"], each["message"]] for each in drifted)
            show.table(["column", "distance", "what moved"], rows)
    if fail and drifted:
        stop(f"{found['model']} has drifted.", FAILED_GATE)
    if not found["rows"]:
        stop(f"{found['model']} served no row in this time.", FAILED_GATE if fail else 0)


def outcomes(
    name: Annotated[str, Argument(help="Such as churn.")],
    file: Table,
    id_column: Annotated[str, Option(help="The column of the ids that were predicted with.")],
    fields: Fields = None,
    as_json: AsJson = False,
) -> None:
    """Send true outcomes, for `fitserve metrics --live`."""
    found = Client().model(name).add_outcomes_from(file, **pairs(fields, id_column=id_column))
    return show.as_json(found) if as_json else show.table(found, [found.values()])


class Requirement(StrEnum):
    BETTER = "better"
    NO_WORSE = "no-worse"


def compare(
    a: Ref,
    b: Ref,
    file: MaybeTable = None,
    require: Annotated[Requirement | None, Option(help="Exit with 4 unless B is so.")] = None,
    fields: Fields = None,
    as_json: AsJson = False,
) -> None:
    """Compare two versions on rows that neither learned from."""
    found = Client().compare(a, b, file, **pairs(fields))
    refs, verdict = found["models"], found["verdict"]
    said = "Neither is clearly better" if verdict == "tie" else f"{refs[verdict]} is better"
    if as_json:
        show.as_json(found)
    else:
        show.out.print(f"{said}, on {found['rows']:,} rows that are new to both", style="bold")
        interval = " to ".join(map(show.plain, found["difference_ci"]))
        figures = found["metric"], found["a"], found["b"], found["difference"], interval
        head = ["score", refs["a"], refs["b"], "difference", "95% interval", "agreement"]
        show.table(head, [[*figures, found["agreement"]]])
        show.findings(found["findings"])
    if require and (verdict == "a" or (verdict == "tie" and require is Requirement.BETTER)):
        stop(f"{said}.", FAILED_GATE)


def alias(
    ref: Annotated[str, Argument(help="Such as churn:prod.")],
    version: Annotated[int | None, Argument(help="Point it at this one.")] = None,
    back: Annotated[bool, Option("--back", help="Undo its last move.")] = False,
    remove: Annotated[bool, Option("--remove", help="Remove it.")] = False,
    force: Annotated[bool, Option("--force", help="Even if that could break callers.")] = False,
    as_json: AsJson = False,
) -> None:
    """Move an alias, or show its history."""
    if not ref.partition(":")[2] or sum([version is not None, back, remove]) > 1:
        stop("Give NAME:ALIAS, and at most one of a version, --back and --remove.")
    client = Client()
    if remove:
        client.delete_alias(ref)
        return show.aside.print(f"Removed {show.plain(ref)}.")
    if version is None:
        history = client.connection.get(f"{alias_route(ref)}/history")
        if not back:
            return show.as_json(history) if as_json else _show_history(history["items"])
        if not (version := next((move["previous"] for move in history["items"]), None)):
            stop(f"{ref} has no earlier version to go back to.")
    moved = client.set_alias(ref, version, force)
    return show.as_json(moved) if as_json else show.out.print(f"{moved['ref']} is {moved['model']}")


def _show_history(moves: list[dict[str, Any]]) -> None:
    rows = ([show.when(x), x["version"], x["previous"], "yes" * x["forced"]] for x in moves)
    show.table(["moved (UTC)", "to", "from", "forced"], rows)
