"""The one function from a plan to a model and all that is known about it."""

from dataclasses import dataclass, replace
from typing import Any

from app.evaluation.coefficients import coefficient_table
from app.model.model import FORMAT, Model
from app.training.card import describe
from app.training.diagnostics import diagnose, plot_sample, term_spreads
from app.training.findings import fit_findings
from app.training.fitting import as_scored, fit_rows, in_reading_order, score_rows
from app.training.plan import Plan
from app.training.progress import Progress
from app.training.search import Trial, pick_winner, run_trials
from app.training.standard_errors import infer
from app.training.trust import leakage, score_findings


@dataclass
class TrainingResult:
    model: Model
    card: dict[str, Any]
    """The short description that listings show."""
    report: dict[str, Any]
    """The held-out scores and the long tables."""


def train(plan: Plan, progress: Progress, trials: list[Trial] | None = None) -> TrainingResult:
    """`trials` are the search's, if they have been run elsewhere."""
    spec, split, winner = plan.spec, plan.split, None
    if spec.folds:
        trials = trials or run_trials(plan, range(len(spec.grid)), progress)
        winner = pick_winner(plan, trials)
    learner = plan.learner(**winner.hyperparameters if winner else {})
    rows = in_reading_order(split.train)
    fitted = fit_rows(plan, learner, rows, progress)
    progress.enter("evaluating", 0.9, 1)
    training = score_rows(plan, fitted, rows, fitted.data.matrix)
    test = score_rows(plan, fitted, in_reading_order(split.test)) if len(split.test) else None
    tuning = training.scored
    if winner and winner.out_of_fold:
        tuning = as_scored(plan, fitted, *winner.out_of_fold)
    held_out = test or training
    statistics = infer(fitted)
    diagnostics = diagnose(fitted, training, held_out, spec.random_state)
    encoder, single_feature = fitted.model.encoder, diagnostics["single_feature"]
    findings = [
        *leakage(single_feature, encoder, diagnostics["rows_used"]["single_feature"]),
        *fit_findings(plan, fitted, statistics.separating),
        *score_findings(plan.target.name, training, test, test.scored if test else tuning),
        *plan.findings,
    ]
    context = {
        "task": plan.target.task,
        "evaluated_on": "test" if test else "train",
        "split": split.kind,
        "rows": {"train": len(split.train), "test": len(split.test), "dropped": plan.dropped},
    }
    card = context | describe(plan, fitted)
    card |= {"summary": held_out.scored.summary(plan.threshold), "findings": findings}
    if spec.search and trials and winner:
        described = [trial.described() for trial in sorted(trials, key=lambda t: t.number)]
        card["search"] = {"scoring": plan.scoring, "best": winner.number, "trials": described}
    report = held_out.scored.to_data() | {
        "format": FORMAT,
        "context": context | ({"cv": winner.scores} if winner else {}),
        "history": fitted.solution.history,
        "diagnostics": diagnostics,
        "sample": plot_sample(plan, rows, single_feature),
    }
    if (positive := plan.target.positive) is not None:
        report["tuning"] = {
            "chosen_on": "out_of_fold" if winner else "train",
            "positive": tuning.truth == positive,
            "scores": tuning.outputs[:, positive].copy(),
        }
    model = fitted.model
    if model.scorer.is_linear:
        report["coefficients"] = coefficient_table(
            model,
            learner.has_intercept,
            fitted.unseen_classes,
            statistics.inference,
            learner.is_logit,
        )
        means = training.matrix.column_means()
        report["term_spreads"] = term_spreads(encoder, training.matrix, means)
        model = replace(model, means=means, spread=statistics.spread)
    return TrainingResult(model, card, report)
