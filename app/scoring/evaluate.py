"""A model's outputs on a file of new labelled rows, beside their true values."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.errors import Finding, Invalid, TooLarge, counted, finding, listed, quoted
from app.evaluation.metrics import COVERAGE_LEVEL, Scored
from app.evaluation.seen import Prints, as_numbers, fingerprints
from app.model.arrays import Floats, Mask, Truth
from app.model.fields import BLANK, Field
from app.model.model import Model
from app.scoring.file_rows import FileRows, open_rows
from app.settings import Limits
from app.tables.columns.cells import TextGatherer
from app.tables.columns.column import Column
from app.tables.options import ReadOptions
from app.tables.places import Places, in_part
from app.tables.source import Batch, DroppedRows


class Labelled(NamedTuple):
    scored: Scored
    without_target: int
    findings: list[Finding]
    intervals: Floats | None
    places: Places
    prints: Prints


def score_labelled(
    files: Sequence[tuple[Path, ReadOptions]], limits: Limits, model: Model
) -> Labelled:
    truths, outputs, ids, dropped = [], [], TextGatherer(), DroppedRows()
    weights, exposures, intervals, lines, prints = [], [], [], [], []
    level = COVERAGE_LEVEL if model.has_intervals else None
    noted: dict[str, Counter[str]] = defaultdict(Counter)
    fields, findings = (*model.signature.features, model.signature.target), list[Finding]()
    group, weight, exposure = (
        model.signature.group,
        model.signature.weight,
        model.signature.exposure,
    )
    for number, rows in enumerate(_opened(files, limits, model)):
        group = rows.signature.group if group and group.name in rows.places else None
        weight = rows.signature.weight if weight and weight.name in rows.places else None
        findings += rows.source.findings
        for whole_batch in rows.source.batches():
            dropped.add(whole_batch)
            batch = whole_batch.data()
            truths.append(rows.truth(batch))
            _check_size(sum(map(len, truths)), model, limits)
            prediction = model.predict(inputs := rows.read_strictly(batch), interval=level)
            lines.append(in_part(number, batch.lines))
            prints.append(
                fingerprints(
                    map(as_numbers, fields, [*model.signature.columns(inputs), truths[-1]])
                )
            )
            if prediction.intervals is not None:
                intervals.append(prediction.intervals)
            if weight:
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
    findings += dropped.findings()
    if weight and not (known := known & (np.concatenate(weights) > 0)).any():
        raise Invalid("invalid_weight", "Every labelled row has a weight of 0. Give some more.")
    if (wanted := model.signature.weight) and not weight:
        message = f"The file has no {quoted(wanted.name)}, so every row counts once."
        findings.append(finding("unweighted", message, [wanted.name]))
    for kind, counts in sorted(noted.items()):
        message = f"{counted(counts.total(), 'cell')} of {listed(counts)} gave a {kind} warning."
        findings.append(finding(kind, message, counts))
    scored = Scored(
        truth=truth[known].astype(np.intp) if model.classes else truth[known],
        outputs=np.concatenate(outputs)[known],
        classes=model.classes,
        positive=model.positive,
        groups=Column(group, ids.cells()).groups[known] if group else None,
        weights=np.concatenate(weights)[known] if weight else None,
        exposures=np.concatenate(exposures)[known] if exposures else None,
        family=model.family,
    )
    bounds = np.concatenate(intervals)[known] if intervals else None
    places = Places(np.concatenate(lines)[known], (rows.source.unit,) * len(files))
    return Labelled(
        scored, int((~known).sum()), findings, bounds, places, np.concatenate(prints)[known]
    )


def _opened(
    files: Sequence[tuple[Path, ReadOptions]], limits: Limits, model: Model
) -> Iterator[FileRows]:
    for path, options in files:
        with open_rows(path, options, limits, model.signature, with_target=True) as rows:
            yield rows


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
