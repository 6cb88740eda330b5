"""Work on files and plots that the API hands to a worker. The heavy imports wait until then."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from app.errors import Finding
from app.model.arrays import Floats, Inputs
from app.model.model import Model
from app.results.metrics import Context, Metrics, RowCounts
from app.results.reports import Report
from app.serving.codec import JsonReply, Served
from app.serving.predictor import Predictor, Question
from app.settings import Limits
from app.tables.options import ReadOptions
from app.tables.source import no_rows


@dataclass(frozen=True)
class Scoring:
    path: Path
    options: ReadOptions
    limits: Limits
    predictor: Predictor
    threshold: float | None


def evaluate(asked: Scoring, prior: Floats, max_points: int) -> Metrics:
    from app.scoring.evaluate import score_labelled

    model = asked.predictor.model
    scored, dropped, findings = score_labelled(asked.path, asked.options, asked.limits, model)
    context = Context(
        task="classification" if model.classes else "regression",
        evaluated_on="file",
        split="none" if scored.groups is None else "grouped",
        rows=RowCounts(train=0, test=len(scored.truth), dropped=dropped),
        findings=findings,
    )
    measures = replace(scored, prior=prior).metrics(asked.threshold, max_points)
    return Metrics(model=asked.predictor.ref, **context, **measures)


def score_file(asked: Scoring, output: Path, skips_bad_rows: bool) -> Served[list[Finding]]:
    """`output`'s suffix is its format."""
    from app.scoring.file_rows import open_rows
    from app.scoring.scored_file import ScoredFile
    from app.scoring.writing import write_csv, write_parquet

    is_parquet, signature = output.suffix == ".parquet", asked.predictor.model.signature
    write = write_parquet if is_parquet else write_csv
    with open_rows(asked.path, asked.options, asked.limits, signature, with_target=False) as rows:
        scored = ScoredFile(rows, asked.threshold, skips_bad_rows)
        write(scored.frames(asked.predictor, typed=is_parquet), output)
    return Served(rows.source.findings + scored.findings, scored.predicted)


@dataclass(frozen=True)
class MlflowCsv(JsonReply[Path]):
    limits: Limits

    def decode(self, predictor: Predictor, body: Path) -> Question:
        from app.scoring.file_rows import open_rows

        # Its clients write decimal points, and match answers to rows by place.
        options, signature = ReadOptions(decimal=".", keep_rows=True), predictor.model.signature
        with open_rows(body, options, self.limits, signature, with_target=False) as rows:
            batches = [rows.read_strictly(batch.data()) for batch in rows.source.batches()]
        if not batches:
            raise no_rows()
        return Question(Inputs(*map(np.concatenate, zip(*batches, strict=True))))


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
