"""Work on files and plots that the API hands to a worker. The heavy imports wait until then."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from app.errors import Finding
from app.model.arrays import Floats
from app.model.model import Model
from app.results.reports import Report
from app.serving.predictor import Predictor
from app.settings import Limits
from app.tables.options import ReadOptions


@dataclass(frozen=True)
class Scoring:
    path: Path
    options: ReadOptions
    limits: Limits
    model: Model
    threshold: float | None


def evaluate(
    asked: Scoring, prior: Floats, group_by: str | None, max_points: int
) -> dict[str, Any]:
    from app.serving.evaluate import score_labelled

    scored, dropped, findings = score_labelled(
        asked.path, asked.options, asked.limits, asked.model, group_by
    )
    return {
        **replace(scored, prior=prior).metrics(asked.threshold, max_points),
        "evaluated_on": "file",
        "split": "none" if scored.groups is None else "grouped",
        "rows": {"train": 0, "test": len(scored.truth), "dropped": dropped},
        "findings": findings,
    }


def score_file(asked: Scoring, output: Path) -> tuple[int, list[Finding]]:
    """`output`'s suffix is its format. Returns how many rows it has, and what was noticed."""
    from app.serving.file_rows import open_rows
    from app.serving.scored_file import scored_batches, write_csv, write_parquet

    typed = output.suffix == ".parquet"
    with open_rows(asked.path, asked.options, asked.limits, asked.model, []) as rows:
        findings = list(rows.source.findings)
        batches = scored_batches(rows, asked.model, asked.threshold, typed, findings)
        (write_parquet if typed else write_csv)(batches, output)
    return rows.count, findings + rows.dropped.findings()


def answer_file(asked: Scoring, ref: str) -> tuple[bytes, int]:
    """The reply of /predict for a file's rows, and how many they are."""
    import numpy as np
    import polars as pl

    from app.serving.file_rows import open_rows
    from app.tables.source import Batch, no_rows

    with open_rows(asked.path, asked.options, asked.limits, asked.model, []) as rows:
        if not (parts := list(rows.batches())):
            raise no_rows()
        cells = pl.concat(part.cells for part in parts)
        inputs = rows.inputs(Batch(cells, np.concatenate([part.lines for part in parts])))
    return msgspec.json.encode(Predictor(ref, asked.model).answer(inputs)), len(inputs.numbers)


def plot(
    kind: Any,
    format: str,
    model: Model,
    report: Callable[[], Report],
    threshold: float | None,
    per_row: int,
) -> bytes:
    from app.evaluation.plots.draw import draw
    from app.evaluation.plots.style import Subject

    return draw(kind, format, Subject(model, report(), threshold, per_row))
