"""Cross-validation and grid search, on the training rows alone."""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from app.errors import Invalid, counted, quoted
from app.evaluation.metrics import LOWER_IS_BETTER, mean_of_defined
from app.model.arrays import Floats, Ints
from app.results.cards import Trial
from app.results.metrics import FoldScores
from app.training.fitting import fit_rows, in_reading_order, score_rows
from app.training.plan import Plan
from app.training.progress import Progress


class Winner(NamedTuple):
    trial: Trial
    out_of_fold: tuple[Ints, Floats] | None
    """Rows, and their outputs from the fold that left them out."""


def _merit(trial: Trial, scoring: str) -> float:
    if trial["error"] or (mean := trial["scores"][scoring]["mean"]) is None:
        return -np.inf
    return -mean if scoring in LOWER_IS_BETTER else mean


def make_folds(plan: Plan) -> list[tuple[Ints, Ints]]:
    from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

    rows, count, seed = plan.split.train, plan.spec.folds, plan.spec.random_state
    try:
        if plan.times is not None:
            return _expanding_folds(rows, plan.times, count)
        kind = StratifiedKFold if plan.target.classes else KFold
        groups = None if plan.groups is None else plan.groups[rows]
        splitter = (kind if groups is None else GroupKFold)(count, shuffle=True, random_state=seed)
        with warnings.catch_warnings(action="ignore"):  # a rare class has its own finding
            splits = list(splitter.split(rows, plan.target.values[rows], groups))
    except ValueError:
        detail = f"{counted(len(rows), 'training row')} have too few rows, groups or times"
        way_out = "Lower cv" if plan.times is None else "Lower cv, or set split_by=none"
        raise Invalid("too_few_rows", f"{detail} for {count} folds. {way_out}.") from None
    return [(rows[train], rows[test]) for train, test in splits]


def _expanding_folds(rows: Ints, times: Floats, count: int) -> list[tuple[Ints, Ints]]:
    """Each fold trains on the past and tests on what follows. Equal times stay together."""
    from sklearn.model_selection import TimeSeriesSplit

    rows = rows[np.argsort(times[rows], kind="stable")]
    starts = [test[0] for _, test in TimeSeriesSplit(count).split(rows)]
    cuts = [*np.searchsorted(times[rows], times[rows[starts]]), len(rows)]
    if len({0, *cuts}) < count + 2:
        raise ValueError("some fold is empty")
    return [(rows[: cuts[i]], rows[cuts[i] : cuts[i + 1]]) for i in range(count)]


def run_trials(plan: Plan, numbers: Sequence[int], progress: Progress) -> Winner:
    """Add these trials of the grid to `progress`, and return the best, or the first of equals."""
    folds, grid = make_folds(plan), plan.spec.grid
    advance = progress.enter("searching" if plan.spec.search else "cross-validating", 0.1, 0.8)
    ticks = iter(np.linspace(0, 1, len(numbers) * len(folds) + 1)[1:].tolist())

    def run(number: int) -> Winner:
        trial = Trial(
            number=number, hyperparameters=grid[number], scores={}, converged=True, error=None
        )
        out_of_fold = None
        try:
            out_of_fold = _cross_validate(plan, trial, folds, lambda: advance(next(ticks)))
        except Invalid as error:
            if not plan.spec.search or error.code not in ("diverged", "matrix_too_large"):
                raise Invalid(error.code, f"In a cross-validation fold: {error.detail}") from None
            trial["error"] = error.detail
        progress.trials.append(trial)
        return Winner(trial, out_of_fold)

    return max(map(run, numbers), key=lambda winner: _merit(winner.trial, plan.scoring))


def _cross_validate(
    plan: Plan, trial: Trial, folds: list[tuple[Ints, Ints]], tick: Callable[[], None]
) -> tuple[Ints, Floats]:
    learner = plan.learner(**trial["hyperparameters"])
    by_fold, outputs = [], []
    for train, test in folds:
        fitted = fit_rows(plan, learner, in_reading_order(train))
        scored = score_rows(plan, fitted, test).scored
        by_fold.append(scored.scores(plan.threshold))
        outputs.append(scored.outputs)
        trial["converged"] &= fitted.solution.converged
        tick()
    for name in scored.score_names:
        values = [scores[name] for scores in by_fold]
        defined = [value for value in values if value is not None]
        spread = float(np.std(defined)) if defined else None
        trial["scores"][name] = FoldScores(mean=mean_of_defined(values), std=spread, folds=values)
    return np.concatenate([test for _, test in folds]), np.concatenate(outputs)


def find_winner(plan: Plan, progress: Progress) -> Winner:
    """Runs the trials, unless `progress` already has them from other workers."""
    if progress.trials:
        best = max(progress.trials, key=lambda t: (_merit(t, plan.scoring), -t["number"]))
        winner = Winner(best, None)
    else:
        winner = run_trials(plan, range(len(plan.spec.grid)), progress)
    trial = winner.trial
    if plan.spec.search and _merit(trial, plan.scoring) == -np.inf:
        why = trial["error"] or f"No fold has enough rows for {quoted(plan.scoring)}. Lower cv."
        raise Invalid("search_failed", f"No trial has a score. {why}")
    return winner if winner.out_of_fold else run_trials(plan, [trial["number"]], Progress())
