"""Commands against the server at FITSERVE_URL, with the key in FITSERVE_KEY."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer
from typer import Argument, Option

from app.cli import show
from app.cli.client import REFUSED, Client
from app.cli.server import stop

AsJson = Annotated[bool, Option("--json", help="Print the server's JSON.")]
Ref = Annotated[str, Argument(help="Such as churn, churn:3 or churn:prod.")]
Threshold = Annotated[float | None, Option(help="In place of the model's own.")]
Fields = Annotated[
    list[str] | None,
    Option(
        "--set", "-s", metavar="FIELD=VALUE", help="Any other field of the route, such as decimal=,"
    ),
]


def _pairs(given: list[str] | None) -> dict[str, str]:
    if bad := [each for each in given or [] if "=" not in each]:
        stop(f"Write {bad[0]!r} as NAME=VALUE.")
    return dict(each.split("=", 1) for each in given or [])


def _typed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def train(
    file: Annotated[Path, Argument(exists=True, dir_okay=False, help="The table.")],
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
    hyperparameters: Annotated[
        list[str] | None,
        Option("--param", "-p", metavar="NAME=VALUE", help="A hyperparameter, such as C=10."),
    ] = None,
    fields: Fields = None,
    wait: Annotated[bool, Option(help="Follow the job to its end.")] = True,
    as_json: AsJson = False,
) -> None:
    """Train a model on a table."""
    given = {name: _typed(text) for name, text in _pairs(hyperparameters).items()}
    form = {
        "target": target,
        "name": name,
        "model_type": model_type,
        "task": task,
        "exclude": exclude,
    }
    form |= {"hyperparameters": json.dumps(given)}
    if given and "hyperparameters" in _pairs(fields):
        stop("Give hyperparameters with -p or with -s, not both.")
    client = Client()
    with client.upload(
        "/train", file, {**form, "test_size": test_size, "cv": cv, **_pairs(fields)}
    ) as reply:
        job = json.loads(reply.read())
    try:
        _report(client, client.follow(job) if wait else job, as_json)
    except KeyboardInterrupt:
        stop(f"The job runs on. To stop it: fitserve jobs {job['id']} --cancel", 130)


def _report(client: Client, job: dict[str, Any], as_json: bool) -> None:
    if as_json:
        show.as_json(job)
    elif job["model"]:
        show.scores(client.json("GET", f"/models/{job['model']}/metrics", params={"max_points": 2}))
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
    form = {"model": model, "threshold": threshold, **_pairs(fields)}
    if file:
        return _score_file(file, output, form, as_json)
    answer = Client().json("POST", "/predict", json=form | {"rows": [_pairs(values)]})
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
    is_parquet = as_json or (output and output.suffix == ".parquet")
    with Client().upload(
        "/predict/file", file, form | {"format": "parquet" if is_parquet else None}
    ) as reply:
        show.findings(json.loads(reply.headers["Fitserve-Findings"]))
        if as_json:
            import polars as pl

            print(pl.read_parquet(reply.read()).write_json())
            return
        try:
            with output.open("wb") if output else nullcontext(sys.stdout.buffer) as target:
                target.writelines(reply.iter_bytes())
        except BrokenPipeError:
            raise
        except OSError as error:
            stop(f"{output} can't be written: {error.strerror}.", REFUSED)


def metrics(model: Ref, threshold: Threshold = None, as_json: AsJson = False) -> None:
    """Show how good a model is on its held-out rows."""
    asked = {"model": model} | ({} if threshold is None else {"threshold": str(threshold)})
    found = Client().json("GET", "/metrics", params=asked)
    if as_json:
        return show.as_json(found)
    show.scores(found)
    return show.classes(found) if "classes" in found else None


def _listing(path: str, limit: int, as_json: bool) -> list[dict[str, Any]]:
    page = Client().json("GET", path, params={"limit": limit})
    if as_json:
        show.as_json(page)
        raise typer.Exit
    if not page["items"]:
        stop(f"There are no {path[1:]} yet. Try: fitserve train data.csv --target COLUMN", 0)
    if page["next"]:
        show.aside.print(f"These are the newest {limit}. Raise --limit for more.")
    return list(page["items"])


def _when(item: dict[str, Any]) -> str:
    return str(item["created_at"])[:16].replace("T", " ")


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
            about = (
                card["model_type"],
                card["target"],
                f"{score} {show.plain(card['summary'][score])}",
            )
            rows.append([card["ref"], ", ".join(card["aliases"]), *about, _when(card)])
        return show.table(["model", "aliases", "type", "target", "score", "trained (UTC)"], rows)
    card = Client().json("GET", f"/models/{quote(model, safe=':')}")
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
            [j["id"], j["status"], j["model"] or j["name"], _when(j)]
            for j in _listing("/jobs", limit, as_json)
        )
        return show.table(["job", "status", "model", "sent (UTC)"], rows)
    client, path = Client(), f"/jobs/{quote(id, safe='')}"
    if not cancel:
        return _report(client, client.follow(client.json("GET", path)), as_json)
    job = client.json("POST", f"{path}/cancel")
    return show.as_json(job) if as_json else show.out.print("Cancelled.")
