"""Reads outcomes by the rule of a model's target, and leaves them in a file for the database."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from pydantic import ConfigDict, SkipValidation

from app.errors import Invalid, listed, quoted
from app.inputs import Options, parse_options
from app.model.arrays import Label
from app.model.fields import BLANK, UNSEEN, BadCell, CategoryField, Field
from app.model.labels import label_text
from app.model.signature import Signature
from app.serving.requests import Cell
from app.serving.rows import as_in_json
from app.serving.traffic import read_ids
from app.settings import Limits
from app.storage.batches import append_rows
from app.tables.options import ReadOptions


class OutcomesRequest(Options):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"ids": ["a1"], "outcomes": ["yes"]}]}
    )
    ids: list[SkipValidation[str | int]]
    """As they were sent to /predict."""
    outcomes: list[SkipValidation[Cell]]
    """One true class or number for each."""


class OutcomesForm(ReadOptions):
    id_column: str
    outcome_column: str | None = None
    """By default, the model's target."""


class Unused(NamedTuple):
    skipped: int
    repeated: int


def with_classes(target: Field, labels: Iterable[Label]) -> Field:
    """Other versions of the name may know classes that this one doesn't."""
    if not isinstance(target, CategoryField):
        return target
    more = {target.key(x): label_text(x) for x in labels if target.read(label_text(x)) == UNSEEN}
    return replace(target, levels=(*target.levels, *more.values()))


def read_path(body: Path) -> Path:
    return body.with_name("outcomes")


def from_json(body: Path, target: Field) -> Unused:
    asked, field = (
        parse_options(body.read_bytes(), OutcomesRequest, in_rows=True),
        as_in_json(target),
    )
    ids = read_ids(asked.ids, len(asked.outcomes), "outcome")

    def read(place: int, cell: object) -> Any:
        try:
            if (value := field.read(cell)) != UNSEEN or not isinstance(field, CategoryField):
                return value
            wanted = f"one of {listed(field.levels)}"
        except BadCell as error:
            wanted = error.wanted
        raise Invalid("invalid_value", f"Outcome {place} is {quoted(cell)}. Send {wanted}.")

    values = [read(place, cell) for place, cell in enumerate(asked.outcomes)]
    return _write(body, target, zip(ids, values, strict=True))


def from_file(path: Path, target: Field, form: OutcomesForm, limits: Limits) -> Unused:
    from app.scoring.file_rows import open_rows

    target = replace(target, name=form.outcome_column or target.name)
    options = ReadOptions.parse(form.part(ReadOptions))
    signature = Signature((), target)
    with open_rows(path, options, limits, signature, True, form.id_column) as rows:

        def pairs() -> Iterator[tuple[str, Any]]:
            for batch in rows.source.batches():
                data = batch.data()
                yield from zip(rows.ids(data), rows.truth(data).tolist(), strict=True)

        return _write(path, target, pairs())


def _write(body: Path, target: Field, pairs: Iterable[tuple[str, Any]]) -> Unused:
    """As JSON: a class by its name, since other versions may number theirs otherwise."""
    latest: dict[str, Any] = {}
    rows_read = skipped = 0
    for id, value in pairs:
        rows_read += 1
        if value != value or (isinstance(target, CategoryField) and value == BLANK):
            skipped += 1
        else:
            latest[id] = target.levels[value] if isinstance(target, CategoryField) else value
    read_path(body).write_bytes(b"")
    rows = ((id, msgspec.json.encode(value).decode()) for id, value in latest.items())
    append_rows(read_path(body), rows)
    return Unused(skipped, rows_read - skipped - len(latest))
