"""A stored model's metrics on a file of new labelled rows. Runs in a worker."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from app.errors import Finding, Invalid, counted, finding, listed, quoted
from app.evaluation.metrics import Scored
from app.model.arrays import Floats
from app.model.encoder import Feature
from app.model.labels import NO_LABEL, find_class
from app.model.model import Model
from app.model.names import match_names
from app.model.values import folded, number_text
from app.serving.file_rows import FileRows, open_rows
from app.settings import Limits
from app.tables.cells import as_text, distinct_texts
from app.tables.options import ReadOptions
from app.tables.source import Batch


def score_labelled(
    path: Path, options: ReadOptions, limits: Limits, model: Model, group_by: str | None
) -> tuple[Scored, int, list[Finding]]:
    """The scored rows, how many had no target, and what was noticed."""
    target = Feature(model.target, "category" if model.classes else "number", model.spelling, 0)
    truths, outputs, ids = [], [], []
    noted: dict[str, Counter[str]] = {"imputed": Counter(), "unseen_category": Counter()}
    with open_rows(path, options, limits, model, [target]) as rows:
        group = match_names([group_by], rows.source.names).get(group_by) if group_by else None
        for batch in rows.batches():
            truths.append(
                _labels(rows, batch, target, model) if model.classes else rows.values(batch, target)
            )
            matrix, notes = model.encoder.transform(rows.inputs(batch))
            outputs.append(model.outputs(matrix))
            for code, column, cells in notes:
                noted[code][column] += int(cells.sum())
            if group:
                ids.append(as_text(batch.cells.to_series(rows.source.names.index(group))))
    truth = np.concatenate([np.empty(0), *truths])
    if not (known := ~np.isnan(truth)).any():
        raise Invalid(
            "empty_table", f"No row has a value of {quoted(model.target)} to compare with."
        )
    findings = [*rows.source.findings, *rows.dropped.findings()] + [
        finding(
            code,
            f"{counted(counts.total(), 'cell')} of {listed(counts)} gave a {code} warning.",
            counts,
        )
        for code, counts in noted.items()
        if counts
    ]
    groups = None
    if ids:
        codes = pl.concat(ids).rank("dense").cast(pl.Int64).fill_null(0).to_numpy()
        groups = np.where(codes, codes, -np.arange(len(codes)))[known]  # a blank is its own group
    kept = truth[known].astype(np.intp) if model.classes else truth[known]
    scored = Scored(
        kept, np.concatenate(outputs)[known], model.classes, model.positive, groups=groups
    )
    return scored, int((~known).sum()), findings


def _labels(rows: FileRows, batch: Batch, target: Feature, model: Model) -> Floats:
    codes, levels = distinct_texts(rows.cells(batch, target))
    indexes: list[Any] = []
    spelling, are_numbers = (
        rows.spellings[target.name],
        type((model.classes or [""])[0]) in (int, float),
    )
    for i, level in enumerate(levels):
        is_blank = folded(level) in {*NO_LABEL, "-"} or spelling.is_listed(level)
        if are_numbers and (number := spelling.number(level)) is not None:
            level, is_blank = number_text(number), np.isnan(number)
        indexes.append(find_class(level, model.classes or []))
        if indexes[-1] is None and not is_blank:
            raise Invalid(
                "unknown_class",
                f"Column {quoted(target.name)}, {rows.source.unit} {batch.lines[codes == i][0]}, "
                f"has {quoted(level)}, but the model's classes are {listed(model.classes or [])}. "
                "Mend it, or list it in na_values.",
            )
    return np.array(indexes, np.float64)[codes]
