"""What a file of labelled rows says about a version."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from app.errors import Finding, Invalid, counted, finding
from app.evaluation.metrics import Scored, ScoreName
from app.evaluation.seen import seen_rows
from app.evaluation.worst_rows import outlying_rows, worst_rows
from app.results.metrics import Context, Metrics, RowCounts
from app.scoring.evaluate import Labelled
from app.scoring.reports import Version, points_per_curve

_LEAST_FALL_IN_AUC, _LEAST_RISE_IN_RMSE = 0.03, 1.1
_ROWS_TO_BE_SURE = 30
"""Of a score without variance, such as that of one answer for every row."""


def metrics_of(
    labelled: Labelled, version: Version, threshold: float | None, points: int, include_seen: bool
) -> Metrics:
    model, report, findings = version.predictor.model, version.report, labelled.findings
    is_seen = np.zeros(len(labelled.lines), bool)
    if "seen" in report:  # reports of format 1 have no hashes
        is_seen = seen_rows(labelled.prints, report["seen"], report["is_coarse"])
    rows = np.flatnonzero(~is_seen | include_seen)
    if seen := int(is_seen.sum()):
        findings.append(_seen_finding(seen, include_seen, any_left=len(rows) > 0))
    scored, lines = replace(labelled.scored.take(rows), prior=report["prior"]), labelled.lines[rows]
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
        context["worst_rows"] = worst_rows(scored, lines)
        findings += outlying_rows(scored, lines, model.signature.target.name)
    findings += _worse_than_trained(scored, version.on_new_rows)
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


def _worse_than_trained(now: Scored, then: Scored) -> Iterator[Finding]:
    """By enough to matter, and by more than the two intervals leave to chance."""
    name: ScoreName = "auc" if now.classes else "rmse"
    new, old = now.score(name, None), then.score(name, None)
    new_ends, old_ends = (x.auc_interval if x.classes else x.rmse_interval for x in (now, then))
    if new is None or old is None or (new_ends is None and len(now.truth) < _ROWS_TO_BE_SURE):
        return
    new_ends, old_ends = new_ends or (new, new), old_ends or (old, old)
    if now.classes:
        chance = math.hypot(new_ends[1] - new, old - old_ends[0])
        is_worse = old - new > max(chance, _LEAST_FALL_IN_AUC)
    else:
        chance = math.hypot(new - new_ends[0], old_ends[1] - old)
        is_worse = new - old > chance and new > _LEAST_RISE_IN_RMSE * old + 1e-9 * then.truth.std()
    if is_worse:
        message = f"{name.upper()} is {new:.3g} on these rows, and was {old:.3g} in training."
        advice = "Check their units and labels. If the world has changed, train again."
        yield finding("worse_than_trained", f"{message} {advice}")
