"""What the same kind of model would score without some columns, or under another split."""

from dataclasses import replace

import numpy as np

from app.errors import Invalid
from app.evaluation.metrics import Scored
from app.learners.solvers.folds import folds_of, sample_of, sample_rows
from app.model.arrays import Ints
from app.training.fitting import FittedModel, fit_rows, score_rows, widened
from app.training.plan import Plan

_MOST_ROWS = 10_000


def headline(scored: Scored) -> float | None:
    return scored.score("auc" if scored.classes else "r2", None)


def headline_name(plan: Plan) -> str:
    return "AUC" if plan.target.classes else "R²"


def clear_fall(plan: Plan) -> float:
    """A fifth of the way from a perfect score to a guess's."""
    return 0.1 if plan.target.classes else 0.2


def score_on_new_groups(plan: Plan, fitted: FittedModel, groups: Ints) -> float | None:
    """On a quarter of the training rows' groups. None if there is no such score."""
    rows = fitted.rows[some := sample_of(fitted.data, _MOST_ROWS * 4 / 3)]
    data = replace(fitted.data.take(some), groups=groups[rows], times=None)
    if not (folds := folds_of(data, 4)):
        return None
    train, test = folds[0]
    try:
        solution = fitted.learner.fit(replace(data.take(train), most_folds=1))
    except Invalid:
        return None
    scores = widened(solution, fitted.prior).scorer.scores(matrix := data.matrix[test])
    return headline(fitted.as_scored(plan, some[test], fitted.model.linked(scores, matrix)))


def score_without(plan: Plan, fitted: FittedModel, names: list[str]) -> float | None:
    features = [column for column in plan.features if column.name not in names]
    if all(column.name == plan.signature.exposure for column in features):
        return None
    signature = replace(plan.signature, features=tuple(column.field for column in features))
    train, test = plan.split.train, plan.split.test
    if not len(test):
        is_held = np.random.default_rng(0).permutation(len(train)) % 5 == 0
        train, test = train[~is_held], train[is_held]
    plan = replace(plan, features=features, signature=signature)
    values, has_classes = plan.target.values, plan.target.classes is not None
    train, test = (x[sample_rows(values[x], _MOST_ROWS, has_classes, 0)] for x in (train, test))
    try:
        rough = fit_rows(plan, fitted.learner, train, most_folds=1)
        return headline(score_rows(plan, rough, test).scored)
    except Invalid:
        return None
