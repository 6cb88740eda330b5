"""A version's metrics on its kept answers that have outcomes."""

from pathlib import Path

import msgspec
import numpy as np

from app.errors import NotFound
from app.evaluation.decline import worse_than_trained
from app.evaluation.metrics import Scored
from app.model.fields import BadCell, Field
from app.results.metrics import Context, Metrics, RowCounts
from app.scoring.reports import Version, points_per_curve
from app.storage.batches import read_batches


def live_metrics(version: Version, path: Path, threshold: float | None, points: int) -> Metrics:
    """Each row in `path` is JSON: an outcome, and then the scores."""
    model, threshold = version.predictor.model, version.predictor.threshold(threshold)
    blocks = [np.empty((0, 1 + len(model.classes or [None])))]
    for batch in read_batches(path):
        rows = msgspec.json.decode(f"[{','.join(batch)}]")
        truth = {cell: _read(model.signature.target, cell) for cell in {row[0] for row in rows}}
        blocks.append(np.array([[truth[row[0]], *row[1:]] for row in rows], float))
    table = np.concatenate(blocks)
    known = table[table[:, 0] >= 0 if model.classes else ~np.isnan(table[:, 0])]
    if not len(known):
        raise NotFound(
            "no_outcomes",
            f"No answer of {version.ref} in this time has an outcome. Predict with ids, then "
            f"POST /models/{version.ref.partition(':')[0]}/outcomes.",
        )
    outputs = known[:, 1:]
    # Exposures aren't kept, so a guess can't be for one unit of them.
    prior = outputs.mean(axis=0) if model.signature.exposure else version.report["prior"]
    truths = known[:, 0].astype(np.intp) if model.classes else known[:, 0]
    scored = Scored(truths, outputs, model.classes, model.positive, prior, family=model.family)
    context = Context(
        task=version.card["task"],
        evaluated_on="live",
        split="none",
        rows=RowCounts(train=0, test=len(known), dropped=len(table) - len(known)),
        findings=list(worse_than_trained(scored, version.on_new_rows)),
    )
    measures = scored.metrics(threshold, points_per_curve(model, points))
    return Metrics(model=version.ref, **context, **measures)


def _read(target: Field, cell: object) -> float:
    """An outcome may be one that only another version of the name knows."""
    try:
        return float(target.read(cell))
    except BadCell:
        return np.nan
