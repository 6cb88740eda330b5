"""A model's outputs on a file of new labelled rows, beside their true values."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.errors import Finding, Invalid, TooLarge, counted, finding, listed, quoted
from app.evaluation.metrics import COVERAGE_LEVEL, Scored
from app.evaluation.seen import Prints, fingerprints
from app.model.arrays import Floats, Ints, Mask, Truth
from app.model.fields import BLANK, UNSEEN, Field
from app.model.model import Model
from app.scoring.file_rows import FileRows, open_rows
from app.settings import Limits
from app.tables.columns.cells import TextGatherer
from app.tables.columns.column import Column
from app.tables.options import ReadOptions
from app.tables.source import Batch, DroppedRows


class Labelled(NamedTuple):
    scored: Scored
    without_target: int
    findings: list[Finding]
    intervals: Floats | None
    lines: Ints
    prints: Prints


def score_labelled(path: Path, options: ReadOptions, limits: Limits, model: Model) -> Labelled:
    truths, outputs, ids, dropped = [], [], TextGatherer(), DroppedRows()
    weights, exposures, intervals, lines, prints = [], [], [], [], []
    level = COVERAGE_LEVEL if model.has_intervals else None
    noted: dict[str, Counter[str]] = defaultdict(Counter)
    with open_rows(path, options, limits, model.signature, with_target=True) as rows:
        group = rows.signature.group
        if group and group.name not in rows.places:
            group = None
        weight, exposure = rows.signature.weight, rows.signature.exposure
        for whole_batch in rows.source.batches():
            dropped.add(whole_batch)
            batch = whole_batch.data()
            truths.append(_truth(rows, batch, model))
            _check_size(sum(map(len, truths)), model, limits)
            prediction = model.predict(inputs := rows.read_strictly(batch), interval=level)
            lines.append(batch.lines)
            prints.append(fingerprints([*model.signature.columns(inputs), truths[-1]]))
            if prediction.intervals is not None:
                intervals.append(prediction.intervals)
            if weight and weight.name in rows.places:
                weights.append(_weights(rows, batch, weight, _is_known(truths[-1], model)))
            if exposure:
                exposures.append(inputs.numbers[:, rows.signature.places[exposure]])
            outputs.append(prediction.outputs)
            for code, column, cells in prediction.notes:
                noted[code][column] += int(cells.sum())
            if group:
                ids.add(rows.cells(batch, group).series)
    truth = np.concatenate(truths) if truths else np.empty(0)
    known = _is_known(truth, model)
    if not known.any():
        target = quoted(model.signature.target.name)
        raise Invalid("empty_table", f"No row has a value of {target} to compare with.")
    findings = rows.source.findings + dropped.findings()
    if weights and not (known := known & (np.concatenate(weights) > 0)).any():
        raise Invalid("invalid_weight", "Every labelled row has a weight of 0. Give some more.")
    if weight and not weights:
        message = f"The file has no {quoted(weight.name)}, so every row counts once."
        findings.append(finding("unweighted", message, [weight.name]))
    for kind, counts in sorted(noted.items()):
        message = f"{counted(counts.total(), 'cell')} of {listed(counts)} gave a {kind} warning."
        findings.append(finding(kind, message, counts))
    scored = Scored(
        truth=truth[known].astype(np.intp) if model.classes else truth[known],
        outputs=np.concatenate(outputs)[known],
        classes=model.classes,
        positive=model.positive,
        groups=Column(group, ids.cells()).groups[known] if group else None,
        weights=np.concatenate(weights)[known] if weights else None,
        exposures=np.concatenate(exposures)[known] if exposures else None,
        family=model.family,
    )
    bounds = np.concatenate(intervals)[known] if intervals else None
    places = np.concatenate(lines)[known], np.concatenate(prints)[known]
    return Labelled(scored, int((~known).sum()), findings, bounds, *places)


def _check_size(rows: int, model: Model, limits: Limits) -> None:
    """Curves and intervals need every row's scores at once."""
    if rows > (most := limits.max_evaluated_cells // len(model.classes or [None])):
        detail = f"This model can be evaluated on at most {counted(most, 'row')}. Send a sample,"
        raise TooLarge("too_large", f"{detail} or raise FITSERVE_MAX_EVALUATED_CELLS.")


def _is_known(truth: Truth, model: Model) -> Mask:
    return np.asarray(truth != BLANK if model.classes else ~np.isnan(truth))


def _weights(rows: FileRows, batch: Batch, field: Field, needed: Mask) -> Floats:
    values, bad_rows = field.read_column(rows.cells(batch, field))
    if len(bad_rows := bad_rows[needed[bad_rows]]):
        raise rows.bad_cell(batch, field, int(bad_rows[0]))
    return values


def _truth(rows: FileRows, batch: Batch, model: Model) -> Truth:
    target = rows.signature.target
    cells = rows.cells(batch, target)
    values, bad_rows = target.read_column(cells)
    if len(bad_rows):
        raise rows.bad_cell(batch, target, int(bad_rows[0]))
    if model.classes and len(unknown := np.flatnonzero(values == UNSEEN)):
        raise Invalid(
            "unknown_class",
            f"Column {quoted(target.name)}, {rows.source.unit} {batch.lines[unknown[0]]}, has "
            f"{quoted(cells.series[int(unknown[0])])}, but the model's classes are "
            f"{listed(model.classes)}. Mend it, or list it in na_values.",
        )
    return values
