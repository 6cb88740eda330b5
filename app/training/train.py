"""The one function from a plan to a model and all that is known about it."""

from dataclasses import dataclass, replace

import numpy as np

from app.evaluation.coefficients import coefficient_table
from app.evaluation.metrics import COVERAGE_LEVEL, Scored
from app.evaluation.totals import Summed
from app.evaluation.worst_rows import outlying_rows, worst_rows
from app.learners.solvers.folds import sample_rows
from app.model.arrays import Ints
from app.model.model import Model
from app.model.upgrades import FORMAT
from app.model.weights import mean
from app.results.cards import Card, Search
from app.results.metrics import Context
from app.results.reports import KnownRows, Report, Tuning
from app.threads import one_blas_thread
from app.training.calibration import calibrated_errors
from app.training.card import describe
from app.training.diagnostics import diagnose, plot_sample, term_spreads
from app.training.entities import entity_checks
from app.training.findings import fit_findings, overdispersion
from app.training.fitting import (
    FittedModel,
    ScoredRows,
    as_scored,
    fit_rows,
    in_reading_order,
    score_rows,
)
from app.training.known_rows import known_rows
from app.training.later_rows import later_row_checks
from app.training.leaks import leak_checks
from app.training.plan import Plan
from app.training.progress import Progress
from app.training.reference import make_reference
from app.training.rescoring import found_by
from app.training.search import Winner, find_winner
from app.training.standard_errors import Statistics, statistics_of
from app.training.trust import narrow_intervals, score_findings

_FEW_CELLS = 500_000
_MOST_COSTLY_ROWS = 10_000
_ROWS_FOR_A_WEIGHT = 10
"""Of the rarer class. With fewer, even a linear model scores its own rows too well."""


@dataclass
class TrainingResult:
    model: Model
    card: Card
    report: Report


@dataclass
class _Finished:
    """A fit, with all that is served beside its scores."""

    fitted: FittedModel
    model: Model
    statistics: Statistics


def train(plan: Plan, progress: Progress) -> TrainingResult:
    """On a small table, numpy's and SciPy's BLAS get threads only for their largest matrices."""
    is_small = len(plan.places) * len(plan.features) < _FEW_CELLS
    with one_blas_thread(if_=is_small):
        return _train(plan, progress)


def _train(plan: Plan, progress: Progress) -> TrainingResult:
    spec, split = plan.spec, plan.split
    winner = find_winner(plan, progress) if spec.folds else None
    learner = plan.learner(**winner.trial["hyperparameters"]) if winner else plan.learner()
    rows = in_reading_order(split.train)
    fitted = fit_rows(plan, learner, rows, progress, stand_for="train")
    progress.enter("evaluating", 0.9, 1)
    test = score_rows(plan, fitted, in_reading_order(split.test)) if len(split.test) else None
    training = _training_rows(plan, fitted, rows, needs_all=test is None)
    held_out, tuning = test or training, _out_of_fold(plan, fitted, winner)
    judged = test.scored if test else tuning or training.scored
    scored_fit = served = _finished(fitted)
    if spec.refit and test:
        progress.enter("refitting", 0.95, 1)
        everything = np.sort(plan.learned_rows)
        again = fitted.learner if spec.compares else learner
        refitted = fit_rows(plan, again, everything, stand_for="all")
        served = _finished(replace(refitted, model_type=fitted.model_type))
    diagnostics = diagnose(fitted, training, held_out, spec.random_state)
    test_scores = test.scored if test else None
    encoder, single_feature = fitted.model.encoder, diagnostics["single_feature"]
    totals = plan.whole.totals(scored_fit.model, fitted.prior) if plan.whole else None
    summed = Summed.of(held_out.scored, totals) if totals else None
    checks = [
        *leak_checks(plan, fitted, diagnostics, test_scores),
        *entity_checks(plan, fitted, diagnostics, test_scores),
        *later_row_checks(plan, fitted, test_scores),
    ]
    findings = [
        *found_by(checks, fitted),
        *fit_findings(plan, served.fitted, served.statistics.separating),
        *overdispersion(plan.target.name, diagnostics),
        *score_findings(plan, fitted, training.scored, test, judged, summed if test else None),
        *plan.findings,
    ]
    places, is_number = plan.places.take(held_out.indexes), plan.target.classes is None
    if is_number and summed:
        findings += summed.outlying_rows(places, plan.target.name)
    elif is_number:
        findings += outlying_rows(held_out.scored, places, plan.target.name)
    scores = summed or held_out.scored
    card = describe(plan, served.fitted, scores.summary(plan.threshold), findings)
    context = Context(
        task=card["task"], evaluated_on=card["evaluated_on"], split=card["split"], rows=card["rows"]
    )
    report = Report(
        format=FORMAT,
        truth=held_out.scored.truth,
        outputs=held_out.scored.outputs,
        prior=held_out.scored.prior,
        groups=held_out.scored.groups,
        weights=held_out.scored.weights,
        exposures=held_out.scored.exposures,
        context=context,
        history=fitted.solution.history,
        diagnostics=diagnostics,
        sample=plot_sample(plan, encoder, rows, single_feature),
    )
    known: KnownRows = report
    known.update(known_rows(plan))
    if totals:
        report["totals"] = totals.to_data()
    if tuning and not test:
        report["out_of_fold"] = tuning.truth, tuning.outputs
    if is_number:
        context["worst_rows"] = totals.worst_rows(places) if totals else worst_rows(scores, places)
    if served is not scored_fit:
        context["refit"] = True
    if test and scored_fit.model.has_intervals:
        coverage = totals.mean("covered") if totals else _coverage(scored_fit.model, test)
        context["interval_coverage"] = coverage
        card["findings"] += narrow_intervals(coverage, test.scored, plan.target.name)
    if fitted.solution.candidates:
        card["candidates"] = fitted.solution.candidates
    if winner:
        context["cv"] = winner.trial["scores"]
    if winner and spec.search:
        trials = sorted(progress.trials, key=lambda trial: trial["number"])
        card["search"] = Search(scoring=plan.scoring, best=winner.trial["number"], trials=trials)
    if (positive := plan.target.positive) is not None:
        report["tuning"] = _tuning(tuning, training.scored, positive)
    if served.model.scorer.is_linear:
        _add_coefficients(report, served)
    # The latest rows' scores would differ from those of the rows that the columns are counted on.
    usual = training.scored if plan.times is not None else judged
    reference = make_reference(plan, served.model, usual, diagnostics)
    return TrainingResult(replace(served.model, reference=reference), card, report)


def _coverage(model: Model, test: ScoredRows) -> float:
    scored = test.scored
    return mean(
        model.covers(test.matrix, scored.outputs, scored.truth, COVERAGE_LEVEL), scored.weights
    )


def _training_rows(plan: Plan, fitted: FittedModel, rows: Ints, needs_all: bool) -> ScoredRows:
    if needs_all or not fitted.learner.is_flexible:
        return score_rows(plan, fitted, rows, fitted.data.matrix if fitted.rows is rows else None)
    has_classes, seed = plan.target.classes is not None, plan.spec.random_state
    some = sample_rows(plan.target.values[rows], _MOST_COSTLY_ROWS, has_classes, seed)
    return score_rows(plan, fitted, rows[some])


def _out_of_fold(plan: Plan, fitted: FittedModel, winner: Winner | None) -> Scored | None:
    """Where they are at hand, or needed: overfitted rows can't choose a threshold, or be a bar."""
    if winner and winner.out_of_fold:
        return as_scored(plan, fitted, *winner.out_of_fold)
    if plan.target.positive is None:
        is_needed = fitted.learner.is_flexible and not len(plan.split.test)
    else:
        is_needed = bool(fitted.solution.out_of_fold) or _may_overfit(fitted)
    if not is_needed:
        return None
    if not (judged := fitted.out_of_fold):
        return None
    data = fitted.data
    outputs = fitted.model.linked(judged.scores, data.matrix[judged.rows])
    scored = fitted.as_scored(plan, judged.rows, outputs)
    is_sample = plan.target.classes and plan.times is None and len(judged.rows) < len(data)
    return _at_true_shares(scored) if is_sample else scored


def _at_true_shares(sample: Scored) -> Scored:
    """A sample has more than its share of a rare class."""
    weights = np.ones(len(sample.truth)) if sample.weights is None else sample.weights
    shares = np.bincount(sample.truth, weights) / weights.sum()
    return replace(sample, weights=weights * sample.prior[sample.truth] / shares[sample.truth])


def _may_overfit(fitted: FittedModel) -> bool:
    rarer = np.bincount(fitted.data.target).min()
    return (
        not fitted.model.scorer.is_linear or rarer < _ROWS_FOR_A_WEIGHT * fitted.data.matrix.width
    )


def _tuning(out_of_fold: Scored | None, training: Scored, positive: int) -> Tuning:
    rows = out_of_fold or training
    return Tuning(
        chosen_on="out_of_fold" if out_of_fold else "train",
        positive=rows.truth == positive,
        scores=rows.outputs[:, positive].copy(),
        weights=rows.weights,
    )


def _finished(fitted: FittedModel) -> _Finished:
    data, statistics = fitted.data, statistics_of(fitted)
    means = data.matrix.column_means(data.given_weights)
    model = replace(fitted.model, means=means, spread=statistics.spread)
    if not (model.classes or model.spread) and (judged := fitted.out_of_fold):
        model = replace(model, errors=calibrated_errors(model, data, judged))
    return _Finished(fitted, model, statistics)


def _add_coefficients(report: Report, finished: _Finished) -> None:
    fitted, model = finished.fitted, finished.model
    assert model.means is not None
    report["coefficients"] = coefficient_table(
        model,
        finished.statistics.uncertainty,
        unseen=fitted.unseen_classes,
        has_intercept=fitted.learner.has_intercept,
        is_logit=fitted.learner.is_logit,
    )
    report["term_spreads"] = term_spreads(model.encoder, fitted.data.matrix, model.means)
