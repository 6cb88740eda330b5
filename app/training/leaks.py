"""Finds columns that give the target away, by what they do and not by their names."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.errors import Finding, finding, listed
from app.evaluation.curves import auc_of
from app.evaluation.metrics import Scored
from app.learners.solvers.folds import sample_rows
from app.model.arrays import Floats, Ints
from app.results.reports import Diagnosis, score_alone
from app.tables.columns.column import Column
from app.training.fitting import FittedModel
from app.training.plan import Plan
from app.training.rescoring import Check, clear_fall, headline, headline_name, score_without

_PERFECT, _NEARLY_PERFECT = 0.999, 0.99
_EXACT = 0.9999
_STRONG_AUC, _STRONG_R2 = 0.95, 0.9
_FEW_COLUMNS = 4
_ROWS = 1000
_FEWEST_ROWS = 20
_ROWS_TO_BE_SURE = 100
_MOST_STEPS_BACK = 5
_ADVICE = "If that is derived from the target, or unknown when you predict, exclude it."


class _Suspects(NamedTuple):
    columns: list[str]
    what_they_do: str


def leak_checks(
    plan: Plan, fitted: FittedModel, diagnosis: Diagnosis, test: Scored | None
) -> Iterator[Check]:
    train, has_classes = plan.split.train, plan.target.classes is not None
    rows = train[sample_rows(plan.target.values[train], _ROWS, has_classes, seed=0)]
    score = None if test is None else headline(test)
    # A few odd training rows can keep a leak's R² just short of the model's own.
    is_exact = not has_classes and (score or 0) >= _PERFECT
    certain = [_perfect_alone(_NEARLY_PERFECT if is_exact else _PERFECT, fitted, diagnosis)]
    if len(rows) >= _FEWEST_ROWS:
        certain += [_absences(plan, rows), *([] if has_classes else [_monotone(plan, rows)])]
        if not (has_classes or any(each.columns for each in certain)):
            certain.append(_formula(plan, rows))
    if certain := [each for each in certain if each.columns]:
        names = list(dict.fromkeys(name for each in certain for name in each.columns))
        said = f"{listed(certain[0].columns)} {certain[0].what_they_do}."
        if strong := [name for name in _strong_alone(plan, fitted, diagnosis) if name not in names]:
            names, said = names + strong, f"{said} Much is told by {listed(strong)} alone, too."
        yield lambda: _finding("leakage", said, plan, names, score_without(plan, fitted, names))
        return
    if test is None or score is None:
        return
    if score >= _PERFECT and len(test.truth) >= _ROWS_TO_BE_SURE:
        code, names, what = "leakage", _relied_on(diagnosis), "the target almost perfectly"
    else:
        code, names = "dominant_column", _strong_alone(plan, fitted, diagnosis)
        what = "the target far better than all other columns do"

    def check() -> Finding | None:
        without = score_without(plan, fitted, names)
        if without is None or not without < score - clear_fall(plan):
            return None
        return _finding(code, f"{listed(names)} predicts {what}.", plan, names, without)

    if 0 < len(names) <= _FEW_COLUMNS and len(test.truth) >= _ROWS_TO_BE_SURE / 2:
        yield check


def _finding(code: str, said: str, plan: Plan, names: list[str], without: float | None) -> Finding:
    if without is not None:
        said += f" Without {listed(names)}, {headline_name(plan)} is {without:.2f}."
    return finding(code, f"{said} {_ADVICE}", names)


def _alone_from(least: float, fitted: FittedModel, diagnosis: Diagnosis) -> list[str]:
    parts, rows = fitted.model.encoder.parts, diagnosis["rows_used"]["single_feature"]
    return [
        name
        for feature in diagnosis["single_feature"]
        if score_alone(feature) >= least
        # With about a row to each level, any category fits any target.
        and rows >= 3 * (len(parts[name := feature["column"]].columns) - len(parts[name].words))
    ]


def _perfect_alone(least: float, fitted: FittedModel, diagnosis: Diagnosis) -> _Suspects:
    what = "alone predicts the target almost perfectly"
    return _Suspects(_alone_from(least, fitted, diagnosis), what)


def _strong_alone(plan: Plan, fitted: FittedModel, diagnosis: Diagnosis) -> list[str]:
    """Nothing if there are many, since the target is then simply easy. A text is meant to tell."""
    names = _alone_from(_STRONG_AUC if plan.target.classes else _STRONG_R2, fitted, diagnosis)
    names = [name for name in names if not fitted.model.encoder.parts[name].words]
    return names if len(names) <= _FEW_COLUMNS else []


def _relied_on(diagnosis: Diagnosis) -> list[str]:
    falls = diagnosis["permutation_importance"]["columns"]
    return [each["column"] for each in falls if each["mean"] > 0.05 * falls[0]["mean"]]


def _absences(plan: Plan, rows: Ints) -> _Suspects:
    truth, names = plan.target.values[rows], []
    for column in plan.features:
        if not (0 < np.count_nonzero(gaps := column.missing[rows]) < len(rows) and np.ptp(truth)):
            continue
        is_missing = gaps.astype(float)
        if plan.target.classes:
            auc = auc_of(truth == np.bincount(truth).argmax(), is_missing, None) or 0.5
            tells = max(auc, 1 - auc) >= _STRONG_AUC
        else:
            tells = np.corrcoef(truth, is_missing)[0, 1] ** 2 >= _STRONG_R2
        names += [column.name] if tells else []
    return _Suspects(names, "gives the target away by whether it is filled in")


def _numbers(plan: Plan) -> list[Column]:
    return [x for x in plan.features if x.type == "number" and x.name != plan.signature.exposure]


def _ranks(values: Floats) -> Floats:
    """Centred, and of length 1. The values aren't all equal."""
    ordered = np.sort(values)
    ranks = ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(values)
    return np.asarray(ranks / (ranks @ ranks) ** 0.5)


def _monotone(plan: Plan, rows: Ints) -> _Suspects:
    truth, names = plan.target.values[rows], []
    rungs = rows[np.argsort(truth)[:: len(rows) // _FEWEST_ROWS]]
    for column in _numbers(plan):
        steps = np.diff(column.values[rungs])
        if min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) > _MOST_STEPS_BACK:
            continue  # which spares most columns their ranks
        is_known = ~column.missing[rows]
        values, known = column.values[rows][is_known], truth[is_known]
        if 2 * len(known) > len(rows) and np.ptp(values) and np.ptp(known):
            names += [column.name] if abs(_ranks(values) @ _ranks(known)) >= _PERFECT else []
    return _Suspects(names, "puts the rows in the same order as the target does")


def _formula(plan: Plan, rows: Ints) -> _Suspects:
    """A weighted sum of a few columns, or a product."""
    columns = [column for column in _numbers(plan) if column.missing[rows].mean() < 0.1]
    table = np.column_stack([plan.target.values[rows], *(x.values[rows] for x in columns)])
    table = table[~np.isnan(table).any(axis=1)]
    with np.errstate(all="ignore"):
        logs = np.log(table[table[:, 0] > 0])
    for values in (table, logs):
        usable = np.isfinite(values).all(axis=0) & (values != values[:1]).any(axis=0)
        if usable[0] and len(values) >= max(_FEWEST_ROWS, 3 * usable.sum()):
            names = np.array([column.name for column in columns])[usable[1:]]
            if places := _exact_terms(values[:, usable]):
                return _Suspects(names[places].tolist(), "gives the target by a formula")
    return _Suspects([], "")


def _exact_terms(table: Floats) -> list[int]:
    """Which few of the later columns fit the first one exactly."""
    table = (table - table.mean(axis=0)) / table.std(axis=0)
    gram = table.T @ table / len(table)
    pulls, gram = gram[1:, 0], gram[1:, 1:] + 1e-12 * np.eye(len(gram) - 1)
    largest = np.argsort(-abs(np.linalg.solve(gram, pulls)))
    for count in range(1, min(_FEW_COLUMNS, len(pulls)) + 1):
        some = np.sort(largest[:count])
        if pulls[some] @ np.linalg.solve(gram[np.ix_(some, some)], pulls[some]) >= _EXACT:
            return list(some.tolist())
    return []
