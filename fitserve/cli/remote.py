"""Commands against the server at FITSERVE_URL, with the key in FITSERVE_KEY."""

import io
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from fitserve import Client, Job
from fitserve.cli import show
from fitserve.cli.exits import INTERRUPTED, REFUSED, stop
from fitserve.cli.gate import Gate, Least, Most
from fitserve.cli.options import (
    AsJson,
    Fields,
    Hyperparameters,
    Ref,
    Since,
    Threshold,
    Wait,
    pairs,
    training_fields,
)


def train(
    files: Annotated[
        list[Path], Argument(exists=True, dir_okay=False, help="The table, or its parts.")
    ],
    target: Annotated[str, Option("--target", "-t", help="The column to predict.")],
    name: Annotated[str | None, Option(help="An existing name gets its next version.")] = None,
    model_type: Annotated[
        str | None,
        Option(help="Such as trees. By default, auto."),
    ] = None,
    task: Annotated[str | None, Option(help="classification or regression.")] = None,
    exclude: Annotated[str | None, Option(help="Columns to leave out, comma-separated.")] = None,
    test_size: Annotated[float | None, Option(help="The share of rows held out.")] = None,
    cv: Annotated[int | None, Option(help="Cross-validate with this many folds.")] = None,
    hyperparameters: Hyperparameters = None,
    fields: Fields = None,
    least: Least = None,
    most: Most = None,
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Train a model on a table."""
    form = {"target": target, "name": name, "model_type": model_type, "task": task}
    more = {"exclude": exclude, "test_size": test_size, "cv": cv}
    client, gate = Client(), Gate.of(least, most, wait)
    given: dict[str, Any] = form | more | training_fields(hyperparameters, fields)
    finish(client, client.submit(files, **given), wait, gate, as_json)


def finish(client: Client, job: Job, wait: bool, gate: Gate, as_json: bool) -> None:
    try:
        _report(client, job.follow() if wait else job.state, as_json)
    except KeyboardInterrupt:
        stop(f"The job runs on. To stop it: fitserve jobs {job.id} --cancel", INTERRUPTED)
    gate.check(job.state["summary"] or {})


def _report(client: Client, job: dict[str, Any], as_json: bool) -> None:
    if as_json:
        show.as_json(job)
    elif job["model"]:
        show.scores(client.model(job["model"]).metrics(max_points=2))
        show.findings(job["findings"])
    elif job["status"] in ("queued", "running"):
        show.out.print(f"Job {job['id']} is {job['status']}.")
    if job["status"] in ("failed", "cancelled"):
        stop(
            show.plain(job["error"]["detail"]) if job["error"] else "The job was cancelled.",
            REFUSED,
        )


def predict(
    model: Ref,
    file: Annotated[
        Path | None, Argument(exists=True, dir_okay=False, help="A table to score.")
    ] = None,
    values: Annotated[
        list[str] | None,
        Option("--value", "-v", metavar="COLUMN=VALUE", help="One row, in place of a file."),
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", dir_okay=False, help="A .csv or .parquet file to write."),
    ] = None,
    threshold: Threshold = None,
    fields: Fields = None,
    as_json: AsJson = False,
) -> None:
    """Predict for a file, as CSV on standard output, or for one row."""
    if (file is None) == (values is None) or (output and (as_json or values)):
        stop("Give a file, with --output or --json if you like; or one row, as -v COLUMN=VALUE.")
    if output and output.suffix not in (".csv", ".parquet"):
        stop("The output's name must end in .csv or .parquet.")
    form = {"model": model, "threshold": threshold, **pairs(fields)}
    if file:
        return _score_file(file, output, form, as_json)
    answer = Client().connection.json(
        "POST", "/predict", "prediction", body=form | {"rows": [pairs(values)]}
    )
    if as_json:
        return show.as_json(answer)
    show.out.print(
        f"{answer['model']} predicts {show.plain(answer['predictions'][0])}", style="bold"
    )
    if "classes" in answer:
        show.table(
            ["class", "probability"],
            zip(answer["classes"], answer["probabilities"][0], strict=True),
        )
    if "contributions" in answer:
        show.table(
            ["column", "share"],
            [*answer["contributions"][0].items(), ("(baseline)", *answer["baseline"])],
        )
    if "intervals" in answer:
        show.table(["from", "to"], answer["intervals"])
    return show.findings([each | {"message": each["column"]} for each in answer["warnings"]])


def _score_file(file: Path, output: Path | None, form: dict[str, Any], as_json: bool) -> None:
    model = Client().model(form.pop("model"))
    if as_json:
        import polars as pl

        form["format"] = "parquet"
        show.findings(model.predict_file(file, scored := io.BytesIO(), **form))
        return print(pl.read_parquet(scored.getvalue()).write_json())
    try:
        return show.findings(model.predict_file(file, output or sys.stdout.buffer, **form))
    except BrokenPipeError:
        raise
    except OSError as error:
        stop(f"{error.filename or output} can't be written: {error.strerror}.", REFUSED)


def metrics(
    model: Ref,
    threshold: Threshold = None,
    live: Annotated[bool, Option("--live", help="On its answers that have outcomes.")] = False,
    since: Since = None,
    until: Since = None,
    least: Least = None,
    most: Most = None,
    as_json: AsJson = False,
) -> None:
    """Show how good a model is on its held-out rows, or live."""
    gate = Gate.of(least, most)
    found = Client().model(model).metrics(threshold, "live" if live else None, since, until)
    report_scores(found, gate, as_json)


def report_scores(found: dict[str, Any], gate: Gate, as_json: bool) -> None:
    if as_json:
        show.as_json(found)
    else:
        show.scores(found)
        if "classes" in found:
            show.classes(found)
        show.findings(found.get("findings", []))
    gate.check(found)


def _listing(path: str, limit: int, as_json: bool) -> list[dict[str, Any]]:
    page = Client().connection.get(path, limit=limit)
    if as_json:
        show.as_json(page)
        raise typer.Exit
    if not page["items"]:
        stop(f"There are no {path[1:]} yet. Try: fitserve train data.csv --target COLUMN", 0)
    if page["next"]:
        show.aside.print(f"These are the newest {limit}. Raise --limit for more.")
    return list(page["items"])


def models(
    model: Annotated[str | None, Argument(help="Describe this one.")] = None,
    limit: Annotated[int, Option(min=1, max=1000)] = 50,
    as_json: AsJson = False,
) -> None:
    """List the models, or describe one."""
    if model is None:
        rows = []
        for card in _listing("/models", limit, as_json):
            score = "r2" if card["classes"] is None else "auc"
            marked = " (on training rows)" if card["evaluated_on"] == "train" else ""
            about = (
                card["model_type"],
                card["target"],
                f"{score} {show.plain(card['summary'][score])}{marked}",
            )
            rows.append([card["ref"], ", ".join(card["aliases"]), *about, show.when(card)])
        return show.table(["model", "aliases", "type", "target", "score", "trained (UTC)"], rows)
    card = Client().model(model).card()
    if as_json:
        return show.as_json(card)
    show.out.print(
        show.plain(f"{card['ref']}: {card['model_type']}, predicts {card['target']}"), style="bold"
    )
    show.out.print(show.plain(json.dumps(card["hyperparameters"])))
    example = card["example"]["rows"][0]
    show.table(
        ["column", "type", "example"],
        ([f["name"], f["type"], example[f["name"]]] for f in card["features"]),
    )
    return show.findings(card["findings"])


def jobs(
    id: Annotated[str | None, Argument(help="Follow this one to its end.")] = None,
    cancel: Annotated[bool, Option("--cancel", help="Stop it instead.")] = False,
    limit: Annotated[int, Option(min=1, max=1000)] = 20,
    as_json: AsJson = False,
) -> None:
    """List the jobs, or follow or cancel one."""
    if id is None:
        if cancel:
            stop("Give the id of the job to cancel.")
        rows = (
            [j["id"], j["status"], j["model"] or j["name"], show.when(j)]
            for j in _listing("/jobs", limit, as_json)
        )
        return show.table(["job", "status", "model", "sent (UTC)"], rows)
    job = (client := Client()).job(id)
    if not cancel:
        return _report(client, job.follow(), as_json)
    state = job.cancel()
    return show.as_json(state) if as_json else show.out.print("Cancelled.")
