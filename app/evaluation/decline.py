"""Notices a score that is clearly below a model's own."""

import math
from collections.abc import Iterator

from app.errors import Finding, finding
from app.evaluation.metrics import Scored, ScoreName

_LEAST_FALL_IN_AUC, _LEAST_RISE_IN_RMSE = 0.03, 1.1
_ROWS_TO_BE_SURE = 30
"""Of a score without variance, such as that of one answer for every row."""


def worse_than_trained(now: Scored, then: Scored) -> Iterator[Finding]:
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
