"""The one function from a plan to a model and all that is known about it."""

from dataclasses import dataclass, replace

from app.evaluation.coefficients import coefficient_table
from app.model.model import Model
from app.model.upgrades import FORMAT
from app.results.cards import Card, Search
from app.results.metrics import Context
from app.results.reports import Report, Tuning
from app.training.card import describe
from app.training.diagnostics import diagnose, plot_sample, term_spreads
from app.training.findings import fit_findings, overdispersion
from app.training.fitting import as_scored, fit_rows, in_reading_order, score_rows
from app.training.plan import Plan
from app.training.progress import Progress
from app.training.search import find_winner
from app.training.standard_errors import statistics_of
from app.training.trust import leakage, score_findings


@dataclass
class TrainingResult:
    model: Model
    card: Card
    report: Report


def train(plan: Plan, progress: Progress) -> TrainingResult:
    spec, split = plan.spec, plan.split
    winner = find_winner(plan, progress) if spec.folds else None
    learner = plan.learner(**winner.trial["hyperparameters"]) if winner else plan.learner()
    rows = in_reading_order(split.train)
    fitted = fit_rows(plan, learner, rows, progress)
    progress.enter("evaluating", 0.9, 1)
    training = score_rows(plan, fitted, rows, fitted.data.matrix)
    test = score_rows(plan, fitted, in_reading_order(split.test)) if len(split.test) else None
    tuning = training.scored
    if winner and winner.out_of_fold:
        tuning = as_scored(plan, fitted, *winner.out_of_fold)
    held_out = test or training
    statistics = statistics_of(fitted)
    diagnostics = diagnose(fitted, training, held_out, spec.random_state)
    encoder, single_feature = fitted.model.encoder, diagnostics["single_feature"]
    findings = [
        *leakage(single_feature, encoder, diagnostics["rows_used"]["single_feature"]),
        *fit_findings(plan, fitted, statistics.separating),
        *overdispersion(plan.target.name, diagnostics),
        *score_findings(plan.target.name, training, test, test.scored if test else tuning),
        *plan.findings,
    ]
    card = describe(plan, fitted, held_out.scored.summary(plan.threshold), findings)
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
    if winner:
        context["cv"] = winner.trial["scores"]
    if winner and spec.search:
        trials = sorted(progress.trials, key=lambda trial: trial["number"])
        card["search"] = Search(scoring=plan.scoring, best=winner.trial["number"], trials=trials)
    if (positive := plan.target.positive) is not None:
        report["tuning"] = Tuning(
            chosen_on="out_of_fold" if winner else "train",
            positive=tuning.truth == positive,
            scores=tuning.outputs[:, positive].copy(),
            weights=tuning.weights,
        )
    model = fitted.model
    if model.scorer.is_linear:
        report["coefficients"] = coefficient_table(
            model,
            statistics.uncertainty,
            unseen=fitted.unseen_classes,
            has_intercept=learner.has_intercept,
            is_logit=learner.is_logit,
        )
        means = training.matrix.column_means(training.scored.weights)
        report["term_spreads"] = term_spreads(encoder, training.matrix, means)
        model = replace(model, means=means, spread=statistics.spread)
    return TrainingResult(model, card, report)
