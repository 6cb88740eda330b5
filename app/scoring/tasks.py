"""Work on files that the API hands to a worker. The heavy imports wait until then."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

import numpy as np

from app.errors import Finding
from app.evaluation.drift import drift_of, reference_of
from app.model.arrays import Inputs
from app.model.signature import Signature
from app.results.life import Comparison, Drift
from app.results.metrics import Metrics
from app.scoring.reports import Version
from app.serving.codec import JsonReply
from app.serving.mlflow import is_unnamed
from app.serving.predictor import Predictor, Question
from app.serving.traffic import Traffic
from app.settings import Limits
from app.tables.options import ReadOptions
from app.tables.source import no_rows
from app.threads import ahead


@dataclass(frozen=True)
class Scoring:
    path: Path
    options: ReadOptions
    limits: Limits
    predictor: Predictor
    threshold: float | None


class Wanted(NamedTuple):
    skips_bad_rows: bool
    explain: bool
    interval: float | None


def evaluate(version: Version, asked: Scoring, max_points: int, include_seen: bool) -> Metrics:
    from app.scoring.evaluate import LabelledFiles
    from app.scoring.verdict import metrics_of

    labelled = LabelledFiles([(asked.path, asked.options)], asked.limits, asked.predictor.model)
    return metrics_of(labelled, version, asked.threshold, max_points, include_seen)


def score_file(
    asked: Scoring, output: Path, wanted: Wanted, id_column: str | None
) -> tuple[list[Finding], Traffic]:
    """`output`'s suffix is its format."""
    from app.scoring.file_rows import open_rows
    from app.scoring.scored_file import ScoredFile
    from app.scoring.writing import write_csv, write_parquet

    is_parquet, model = output.suffix == ".parquet", asked.predictor.model
    write = write_parquet if is_parquet else write_csv
    traffic, file = (
        Traffic.beside(output, asked.predictor),
        (asked.path, asked.options, asked.limits),
    )
    with open_rows(*file, model.signature, False, id_column) as rows:
        blocks = rows.in_blocks(model, wanted.explain)
        scored = ScoredFile(blocks, traffic, asked.threshold, *wanted)
        with ahead(scored.frames(asked.predictor, typed=is_parquet)) as frames:
            write(frames, output)
    return rows.source.findings + scored.findings, traffic


def compare_on_file(*arguments: Any) -> Comparison:
    from app.scoring.comparison import on_file

    return on_file(*arguments)


def compare_on_own_data(*arguments: Any) -> Comparison:
    from app.scoring.comparison import on_own_data

    return on_own_data(*arguments)


def file_drift(asked: Scoring) -> Drift:
    from app.scoring.file_rows import open_rows

    ref, model = asked.predictor.ref, asked.predictor.model
    reference = reference_of(ref, model)
    counts = np.zeros(reference.size, np.int64)
    with open_rows(asked.path, asked.options, asked.limits, model.signature, False) as rows:
        for batch in rows.in_blocks(model).source.batches():
            inputs = rows.read_strictly(batch.data())
            counts += reference.count(model.signature, inputs, model.predict(inputs).outputs)
    if not counts.any():
        raise no_rows()
    return drift_of(ref, model, counts)


@dataclass(frozen=True)
class MlflowTable(JsonReply[bytes]):
    """CSV or Parquet."""

    limits: Limits
    is_csv: bool
    inline_bytes = 0  # the API process doesn't load Polars

    def decode(self, predictor: Predictor, body: bytes) -> Question:
        from app.scoring.file_rows import open_rows

        with NamedTemporaryFile() as file:
            (path := Path(file.name)).write_bytes(body)
            # Its clients write decimal points, and match answers to rows by place.
            options = ReadOptions(decimal=".", keep_rows=True)
            options, signature = self._by_place(path, options, predictor.model.signature)
            with open_rows(path, options, self.limits, signature, with_target=False) as rows:
                batches = [rows.read_strictly(batch.data()) for batch in rows.source.batches()]
        if not batches:
            raise no_rows()
        return Question(Inputs.joined(batches))

    def _by_place(
        self, path: Path, options: ReadOptions, signature: Signature
    ) -> tuple[ReadOptions, Signature]:
        """If the table's columns are only numbered, the features take those numbers as names."""
        from app.tables.formats.opening import open_source

        headed = options.model_copy(update={"header": True}) if self.is_csv else options
        with open_source(path, headed, self.limits) as source:
            if signature.headerless_width or not is_unnamed(source.names, signature.names):
                return options, signature
        features = tuple(replace(x, name=str(i)) for i, x in enumerate(signature.features))
        return headed, replace(signature, features=features)
