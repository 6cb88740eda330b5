"""A file's rows with their predictions, a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from app.errors import Finding, counted, finding, quoted
from app.model.fields import NumberField
from app.model.labels import label_text
from app.model.model import Prediction
from app.model.terms.base import Note
from app.scoring.file_rows import FileRows
from app.scoring.warning_counts import WarningCounts
from app.serving.codec import Codec, serve
from app.serving.predictor import Predictor, Question
from app.serving.traffic import Traffic
from app.tables.layout.names import unique_names
from app.tables.source import Batch, DroppedRows, no_rows
from app.threads import ahead


@dataclass
class ScoredFile(Codec[Batch, list[pl.Series]]):
    """A batch of rows to the columns that are added to it."""

    rows: FileRows
    traffic: Traffic
    threshold: float | None
    skips_bad_rows: bool
    explain: bool
    interval: float | None
    findings: list[Finding] = field(default_factory=list)
    _warned: WarningCounts = field(default_factory=WarningCounts)
    _unscored: dict[int, str] = field(default_factory=dict)
    """Why rows of the current batch get no prediction."""

    def decode(self, predictor: Predictor, body: Batch) -> Question:
        self._unscored = {}
        for row, odd in body.odd_rows.items():
            if odd.error and not self.skips_bad_rows:
                raise odd.error
            self._unscored[row] = odd.code
        inputs, faults = self.rows.read(body)
        for column, bad_rows in faults:
            cells = self.rows.cells(body, column).series
            for row in bad_rows.tolist():
                if row in body.odd_rows:
                    continue
                if not self.skips_bad_rows or self.rows.doubts_date_order(column, cells[row]):
                    raise self.rows.bad_cell(body, column, row)
                why = f"{quoted(cells[row])} is not {column.wanted_for(cells[row])}"
                self._unscored.setdefault(row, f"invalid_value: {column.name} ({why})")
        scored = None
        if self._unscored:
            scored = np.delete(np.arange(len(body.lines)), list(self._unscored))
            inputs = inputs.take(scored)
        ids = self.rows.ids(body, scored) if self.rows.id_column else None
        return Question(inputs, self.threshold, self.explain, self.interval, ids)

    def encode(self, predictor: Predictor, prediction: Prediction) -> list[pl.Series]:
        scored, classes = len(prediction.outputs), predictor.model.classes
        columns = [pl.Series(column) for column in prediction.outputs.T]
        if classes and prediction.decisions is not None:
            columns.insert(0, pl.Series([*classes, None]).gather(prediction.decisions))
        if prediction.intervals is not None:
            columns += map(pl.Series, prediction.intervals.T)
        if (explanation := prediction.explanation) is not None:
            columns += map(pl.Series, [explanation.baseline, *explanation.shares.T])
        self._warned.add(prediction.notes)
        columns.append(_warnings(prediction.notes, scored))
        if self._unscored:
            places = np.delete(np.arange(scored + len(self._unscored)), list(self._unscored))
            order = pl.Series(dtype=pl.Int64).clear(scored + len(self._unscored))
            order = order.scatter(places, np.arange(scored))
            columns = [column.gather(order) for column in columns]
            gaps = sorted(self._unscored)
            columns[-1] = columns[-1].scatter(gaps, [self._unscored[row] for row in gaps])
        return columns

    def frames(self, predictor: Predictor, typed: bool) -> Iterator[pl.DataFrame]:
        """`typed` gives the model's number columns as numbers, not as the text that they were."""
        chances = [f"probability_{label_text(label)}" for label in predictor.model.classes or ()]
        ends = ["interval_low", "interval_high"] if self.interval else []
        shares = ["baseline", *(f"contribution_{name}" for name in predictor.model.signature.names)]
        added = ["prediction", *chances, *ends, *(shares if self.explain else ()), "warnings"]
        names = unique_names(added + self.rows.source.names, self.findings)[len(added) :] + added
        dropped, unscored, first_line = DroppedRows(), 0, None
        with ahead(self.rows.source.batches()) as batches:
            for batch in _between_data(batches, dropped):
                answers, predicted = serve(self, predictor, batch)
                self.traffic.add(predicted)
                if self._unscored:
                    unscored += len(self._unscored)
                    first_line = first_line or int(batch.lines[min(self._unscored)])
                columns = [*_given(self.rows, batch, typed), *answers]
                yield pl.DataFrame(dict(zip(names, columns, strict=True)))
        self.findings += dropped.findings() + self._warned.findings()
        if unscored:
            where = f"from {self.rows.source.unit} {first_line} on"
            message = f"No prediction for {counted(unscored, 'row')}, {where}: see their warnings."
            self.findings.append(finding("unscored_rows", message))


def _between_data(batches: Iterator[Batch], dropped: DroppedRows) -> Iterator[Batch]:
    """The rows from the first row of data to the last. A ragged row counts as one."""
    waiting: list[Batch] = []
    has_begun = False
    for batch in batches:
        no_data = [row for row, odd in batch.odd_rows.items() if not odd.error]
        if not len(data := np.delete(np.arange(len(batch.lines)), no_data)):
            waiting.append(batch)
            continue
        start, end = 0 if has_begun else int(data[0]), int(data[-1]) + 1
        if has_begun:
            yield from (held for held in waiting if len(held.lines))
        else:
            for held in (*waiting, batch.part(0, start)):
                dropped.add(held)
        yield batch.part(start, end)
        waiting, has_begun = [batch.part(end, len(batch.lines))], True
    if not has_begun:
        raise no_rows()
    for held in waiting:
        dropped.add(held)


def _given(rows: FileRows, batch: Batch, typed: bool) -> list[pl.Series]:
    if batch.stored is not None and typed:
        return batch.stored.get_columns()
    columns = batch.cells.get_columns()
    for column in rows.signature.numbers if typed else ():
        if isinstance(column, NumberField):
            values = column.read_column(rows.cells(batch, column)).values
            columns[rows.places[column.name]] = pl.Series(values, nan_to_null=True)
    return columns


def _warnings(notes: list[Note], count: int) -> pl.Series:
    if not notes:
        return pl.Series(dtype=pl.String).clear(count)
    texts = [pl.when(pl.Series(rows)).then(pl.lit(f"{code}: {name}")) for code, name, rows in notes]
    return pl.select(pl.concat_str(texts, separator="; ", ignore_nulls=True)).to_series()
