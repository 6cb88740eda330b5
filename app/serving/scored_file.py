"""Writes a file's rows back with their predictions, a batch at a time. Runs in a worker."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from app.errors import Finding
from app.model.encoder import Note
from app.model.labels import label_text
from app.model.model import Model, decide
from app.model.values import UNITS
from app.serving.file_rows import FileRows
from app.tables.layout.names import unique_names
from app.tables.source import Batch, no_rows

_FORMULA = r"^[\s\x00-\x1f]*[=+\-@＝＋－＠]|^[\t\r]"
_NUMBER = rf"^ *[+-][{UNITS}]? ?[\d.,'’\s]*([eE][+-]?\d+)? ?[{UNITS}]? *$"


def scored_batches(
    rows: FileRows, model: Model, threshold: float | None, typed: bool, findings: list[Finding]
) -> Iterator[pl.DataFrame]:
    """`typed` gives the model's number columns as numbers, not as the text that they were."""
    labels = pl.Series([*model.classes, None]) if model.classes else None
    added = [
        "prediction",
        *(f"probability_{label_text(c)}" for c in model.classes or ()),
        "warnings",
    ]
    names = unique_names(added + rows.source.names, findings)[len(added) :] + added
    for batch in rows.batches():
        matrix, notes = model.encoder.transform(rows.inputs(batch))
        outputs = model.outputs(matrix)
        results = [pl.Series(column) for column in outputs.T]
        if labels is not None:
            results.insert(0, labels.gather(decide(outputs, model.positive, threshold)))
        columns = [*_given(rows, batch, typed), *results, _warnings(notes, len(matrix))]
        yield pl.DataFrame(dict(zip(names, columns, strict=True)))
    if not rows.count:
        raise no_rows()


def _given(rows: FileRows, batch: Batch, typed: bool) -> list[pl.Series]:
    if batch.stored is not None and typed:
        return batch.stored.get_columns()
    columns = batch.cells.get_columns()
    for feature in rows.encoder.numbers if typed else ():
        if feature.type == "number":
            columns[rows.places[feature.name]] = pl.Series(
                rows.values(batch, feature), nan_to_null=True
            )
    return columns


def _warnings(notes: list[Note], count: int) -> pl.Series:
    if not notes:
        return pl.Series(dtype=pl.String).clear(count)
    texts = [pl.when(pl.Series(rows)).then(pl.lit(f"{code}: {name}")) for code, name, rows in notes]
    return pl.select(pl.concat_str(texts, separator="; ", ignore_nulls=True)).to_series()


def _inert(texts: pl.Series) -> pl.Series:
    """An apostrophe before whatever a spreadsheet would run. Signed numbers stay numbers."""
    if texts.dtype != pl.String:
        return texts
    cell = pl.first()
    runs = cell.str.contains(_FORMULA) & ~cell.str.contains(_NUMBER)
    safe = pl.when(runs).then(pl.lit("'") + cell).when(cell != "").then(cell)
    return texts.to_frame().select(safe.alias(texts.name)).to_series()


def write_csv(batches: Iterator[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for i, batch in enumerate(batches):
            if i == 0:
                header = _inert(pl.Series(batch.columns)).to_frame().transpose()
                header.write_csv(file, include_header=False)
            pl.DataFrame([_inert(column) for column in batch]).write_csv(file, include_header=False)


def write_parquet(batches: Iterator[pl.DataFrame], path: Path) -> None:
    parts = []
    for i, batch in enumerate(batches):
        parts.append(path.with_suffix(f".{i}"))
        batch.write_ipc(parts[-1])
    pl.scan_ipc(parts, glob=False).sink_parquet(path)
