"""What the same kind of model would score without some columns, or under another split."""

from dataclasses import replace

import numpy as np

from app.errors import Invalid
from app.evaluation.metrics import Scored
from app.learners.solvers.folds import sample_rows
from app.model.arrays import Ints
from app.training.fitting import FittedModel, fit_rows, score_rows
from app.training.plan import Plan

_MOST_ROWS = 10_000


def headline(scored: Scored) -> float | None:
    return scored.score("auc" if scored.classes else "r2", None)


def headline_name(plan: Plan) -> str:
    return "AUC" if plan.target.classes else "R²"


def clear_fall(plan: Plan) -> float:
    """A fifth of the way from a perfect score to a guess's."""
    return 0.1 if plan.target.classes else 0.2


def score_on(plan: Plan, fitted: FittedModel, train: Ints, test: Ints) -> float | None:
    """On a sample of each side. None if there is no such score."""
    values, has_classes = plan.target.values, plan.target.classes is not None
    train, test = (x[sample_rows(values[x], _MOST_ROWS, has_classes, 0)] for x in (train, test))
    try:
        rough = fit_rows(plan, fitted.learner, train, most_folds=1)
        return headline(score_rows(plan, rough, test).scored)
    except Invalid:
        return None


def score_without(plan: Plan, fitted: FittedModel, names: list[str]) -> float | None:
    features = [column for column in plan.features if column.name not in names]
    if all(column.name == plan.signature.exposure for column in features):
        return None
    signature = replace(plan.signature, features=tuple(column.field for column in features))
    train, test = plan.split.train, plan.split.test
    if not len(test):
        is_held = np.random.default_rng(0).permutation(len(train)) % 5 == 0
        train, test = train[~is_held], train[is_held]
    return score_on(replace(plan, features=features, signature=signature), fitted, train, test)
