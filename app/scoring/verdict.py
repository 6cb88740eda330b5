"""What a file of labelled rows says about a version."""

from dataclasses import replace

import numpy as np

from app.errors import Finding, Invalid, counted, finding
from app.evaluation.decline import worse_than_trained
from app.evaluation.worst_rows import outlying_rows, worst_rows
from app.results.metrics import Context, Metrics, RowCounts
from app.scoring.evaluate import Labelled
from app.scoring.reports import Version, points_per_curve


def metrics_of(
    labelled: Labelled, version: Version, threshold: float | None, points: int, include_seen: bool
) -> Metrics:
    model, report, findings = version.predictor.model, version.report, labelled.findings
    is_seen = version.seen(labelled.prints)
    rows = np.flatnonzero(~is_seen | include_seen)
    if seen := int(is_seen.sum()):
        findings.append(_seen_finding(seen, include_seen, any_left=len(rows) > 0))
    scored, places = (
        replace(labelled.scored.take(rows), prior=report["prior"]),
        labelled.places.take(rows),
    )
    context = Context(
        task="classification" if model.classes else "regression",
        evaluated_on="file",
        split="none" if scored.groups is None else "grouped",
        rows=RowCounts(train=0, test=len(rows), dropped=labelled.without_target, seen=seen),
        findings=findings,
    )
    if labelled.intervals is not None:
        context["interval_coverage"] = scored.coverage(labelled.intervals[rows])
    if not model.classes:
        context["worst_rows"] = worst_rows(scored, places)
        findings += outlying_rows(scored, places, model.signature.target.name)
    findings += worse_than_trained(scored, version.on_new_rows)
    measures = scored.metrics(threshold, points_per_curve(model, points))
    return Metrics(model=version.ref, **context, **measures)


def _seen_finding(seen: int, are_included: bool, any_left: bool) -> Finding:
    if not any_left:
        detail = "The model learned from every row of this file, so its scores would flatter it."
        raise Invalid("seen_rows", f"{detail} Send new rows, or set include_seen=true.")
    what = "They flatter these scores." if are_included else "They were left out."
    return finding(
        "seen_rows", f"The model learned from {counted(seen, 'row')} of this file. {what}"
    )
