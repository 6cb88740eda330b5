"""What the same kind of model would score without some columns, or under another split."""

from collections.abc import Callable
from dataclasses import replace

from app.errors import Finding, Invalid
from app.evaluation.metrics import Scored
from app.features.fitting import encode
from app.forks import can_fork, forked_map
from app.learners.base import TrainingSet
from app.learners.solvers.folds import folds_of, sample_of, sample_rows
from app.model.arrays import Floats, Ints, Matrix
from app.model.encoder import Encoder
from app.model.weights import of_rows
from app.training.fitting import FittedModel, as_scored, widened
from app.training.plan import Plan

_MOST_ROWS = 10_000
Check = Callable[[], Finding | None]
"""It fits a model of its own. It may run in a forked copy, so it uses arrays and never Polars."""


def found_by(checks: list[Check], fitted: FittedModel) -> list[Finding]:
    """Side by side where fits are slow, as each has too few rows to share among the cores."""
    if len(checks) > 1 and fitted.learner.is_flexible and can_fork():
        shape = fitted.data.shape._replace(rows=min(len(fitted.data), _MOST_ROWS))
        memory = 3 * shape.matrix_bytes + fitted.learner.memory(shape)  # sample, fold and fit
        found = forked_map(lambda i: checks[i](), range(len(checks)), memory)
    else:
        found = [check() for check in checks]
    return [each for each in found if each]


def headline(scored: Scored) -> float | None:
    return scored.score("auc" if scored.classes else "r2", None)


def headline_name(plan: Plan) -> str:
    return "AUC" if plan.target.classes else "R²"


def clear_fall(plan: Plan) -> float:
    """A fifth of the way from a perfect score to a guess's."""
    return 0.1 if plan.target.classes else 0.2


def score_on_new_groups(plan: Plan, fitted: FittedModel, groups: Ints) -> float | None:
    """On a quarter of the training rows' groups. None if there is no such score."""
    scored = _on_first_fold(plan, fitted, 4, groups, None)
    return None if scored is None else headline(scored)


def later_rows(plan: Plan, fitted: FittedModel, times: Floats) -> Scored | None:
    """The latest quarter of the training rows."""
    return _on_first_fold(plan, fitted, 2, None, times)


def _on_first_fold(
    plan: Plan, fitted: FittedModel, count: int, groups: Ints | None, times: Floats | None
) -> Scored | None:
    rows = fitted.rows[some := sample_of(fitted.data, _MOST_ROWS * 4 / 3)]
    data = replace(
        fitted.data.take(some),
        groups=None if groups is None else groups[rows],
        times=of_rows(times, rows),
    )
    if not (folds := folds_of(data, count)):
        return None
    train, test = folds[0]
    outputs = _rough_outputs(fitted, data.take(train), data.matrix[test])
    return None if outputs is None else fitted.as_scored(plan, some[test], outputs)


def score_without(plan: Plan, fitted: FittedModel, names: list[str]) -> float | None:
    """On the held-out rows, or else on a fold. The other columns keep their terms."""
    features = [column for column in plan.features if column.name not in names]
    signature = replace(plan.signature, features=tuple(column.field for column in features))
    encoder = Encoder(signature, [x for x in fitted.model.encoder.terms if x.column not in names])
    if not encoder.width:
        return None
    some, test = sample_of(fitted.data, _MOST_ROWS), plan.split.test
    if not len(test):
        if not (folds := folds_of(fitted.data.take(some))):
            return None
        some, test = some[folds[0][0]], fitted.rows[some[folds[0][1]]]
    test = test[sample_rows(plan.target.values[test], _MOST_ROWS, bool(plan.target.classes), 0)]
    matrix = encode(encoder, features, fitted.rows[some])
    data = replace(fitted.data.take(some), matrix=matrix, parts=encoder.parts)
    outputs = _rough_outputs(fitted, data, encode(encoder, features, test))
    return None if outputs is None else headline(as_scored(plan, fitted, test, outputs))


def _rough_outputs(fitted: FittedModel, data: TrainingSet, matrix: Matrix) -> Floats | None:
    """For `matrix`, by a quick model of `data`."""
    try:
        solution = fitted.learner.fit(replace(data, most_folds=1))
    except Invalid:
        return None
    return fitted.model.linked(widened(solution, fitted.prior).scorer.scores(matrix), matrix)
