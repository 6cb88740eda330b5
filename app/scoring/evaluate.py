"""A model's outputs on files of labelled rows, beside their true values."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.errors import Finding, Invalid, TooLarge, counted, finding, quoted
from app.evaluation.metrics import COVERAGE_LEVEL, Scored
from app.evaluation.seen import Prints, row_prints
from app.model.arrays import Floats, Ints, Mask, Truth
from app.model.fields import BLANK, Field
from app.model.intervals import within
from app.model.model import Model
from app.scoring.file_rows import FileRows, open_rows
from app.scoring.warning_counts import WarningCounts
from app.serving.cost import cost
from app.settings import Limits
from app.tables.columns.cells import TextGatherer
from app.tables.columns.column import Column
from app.tables.options import ReadOptions
from app.tables.places import Places, in_part
from app.tables.source import Batch, DroppedRows

File = tuple[Path, ReadOptions]


class Labelled(NamedTuple):
    scored: Scored
    covered: Mask | None
    places: Places
    prints: Prints
    data_rows: Ints
    """Each row's number among the files' rows of data."""


@dataclass
class LabelledFiles:
    files: Sequence[File]
    limits: Limits
    model: Model
    sizes: list[int] = field(default_factory=list)
    """The rows of data in each file. Like the next two, it is known once all have been read."""
    labelled: int = 0
    findings: list[Finding] = field(default_factory=list)

    def whole(self) -> Labelled:
        most = self.limits.max_evaluated_cells // cost(self.model, 1).cells
        chunks = self.chunks(most + 1)
        first = next(chunks)
        if sum(self.sizes) > most:
            detail = f"These models can be compared on at most {counted(most, 'row')}. Send a"
            raise TooLarge("too_large", f"{detail} sample, or raise FITSERVE_MAX_EVALUATED_CELLS.")
        list(chunks)
        return first

    def chunks(self, size: int) -> Iterator[Labelled]:
        """Each of so many rows, whatever the blocks' size, less those without a label."""
        model, dropped, chunk = self.model, DroppedRows(), _Chunk(self.model, 0)
        noted = WarningCounts()
        for number, file in enumerate(self.files):
            self.sizes.append(0)
            with open_rows(*file, self.limits, model.signature, with_target=True) as rows:
                self.findings += rows.source.findings
                for batch in rows.in_blocks(model).source.batches():
                    dropped.add(batch)
                    batch = batch.data()
                    while left := len(batch.lines):
                        taken = min(left, max(size - chunk.rows, 1))
                        self.sizes[-1] += taken
                        chunk.add(rows, batch.part(0, taken), number, noted)
                        batch = batch.part(taken, left)
                        if chunk.rows >= size:
                            yield from self._finished(chunk)
                            chunk = _Chunk(model, sum(self.sizes))
        self.findings += dropped.findings()
        if (weight := model.signature.weight) and weight.name not in rows.places:
            message = f"The file has no {quoted(weight.name)}, so every row counts once."
            self.findings.append(finding("unweighted", message, [weight.name]))
        self.findings += noted.findings()
        yield from self._finished(chunk)
        if not self.labelled and chunk.has_labels:
            raise Invalid("invalid_weight", "Every labelled row has a weight of 0. Give some more.")
        if not self.labelled:
            target = quoted(model.signature.target.name)
            raise Invalid("empty_table", f"No row has a value of {target} to compare with.")

    def _finished(self, chunk: "_Chunk") -> Iterator[Labelled]:
        if chunk.rows and len((labelled := chunk.labelled(len(self.files))).places):
            self.labelled += len(labelled.places)
            yield labelled


class _Chunk:
    def __init__(self, model: Model, start: int) -> None:
        self._model, self._start, self.rows, self.has_labels = model, start, 0, False
        self._arrays: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self._ids, self._group, self._unit = TextGatherer(), model.signature.group, "line"

    def add(self, rows: FileRows, batch: Batch, part: int, noted: WarningCounts) -> None:
        model, signature, truth = self._model, rows.signature, rows.truth(batch)
        inputs = rows.read_strictly(batch)
        prediction = model.predict(inputs, interval=COVERAGE_LEVEL if model.has_intervals else None)
        fields = *model.signature.features, model.signature.target
        intervals = prediction.intervals
        found = {
            "truth": truth,
            "outputs": prediction.outputs,
            "covered": None if intervals is None else within(intervals, truth),
            "positions": in_part(part, batch.lines),
            "prints": row_prints(fields, [*signature.columns(inputs), truth]),
        }
        if signature.weight and signature.weight.name in rows.places:
            found["weights"] = _weights(rows, batch, signature.weight, _is_known(truth, model))
        if signature.exposure:
            found["exposures"] = inputs.numbers[:, signature.places[signature.exposure]].copy()
        for name, values in found.items():
            self._arrays[name] += [] if values is None else [values]
        noted.add(prediction.notes)
        self._group = signature.group if self._group and self._group.name in rows.places else None
        if self._group:
            self._ids.add(rows.cells(batch, self._group).series)
        self._unit, self.rows = rows.source.unit, self.rows + len(truth)

    def labelled(self, parts: int) -> Labelled:
        """Without what only some of the files have."""
        model = self._model
        arrays = {
            k: np.concatenate(x) for k, x in self._arrays.items() if sum(map(len, x)) == self.rows
        }
        known = _is_known(arrays["truth"], model)
        self.has_labels = bool(known.any())
        if "weights" in arrays:
            known &= arrays["weights"] > 0
        own = {name: values[known] for name, values in arrays.items()}
        scored = Scored(
            truth=own["truth"].astype(np.intp) if model.classes else own["truth"],
            outputs=own["outputs"],
            classes=model.classes,
            positive=model.positive,
            groups=Column(self._group, self._ids.cells()).groups[known] if self._group else None,
            weights=own.get("weights"),
            exposures=own.get("exposures"),
            family=model.family,
        )
        places, data_rows = Places(own["positions"], (self._unit,) * parts), np.flatnonzero(known)
        return Labelled(scored, own.get("covered"), places, own["prints"], self._start + data_rows)


def _is_known(truth: Truth, model: Model) -> Mask:
    return np.asarray(truth != BLANK if model.classes else ~np.isnan(truth))


def _weights(rows: FileRows, batch: Batch, field: Field, needed: Mask) -> Floats:
    values, bad_rows = field.read_column(rows.cells(batch, field))
    if len(bad_rows := bad_rows[needed[bad_rows]]):
        raise rows.bad_cell(batch, field, int(bad_rows[0]))
    return values
