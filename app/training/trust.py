"""Findings about whether a model's score can be believed."""

from collections.abc import Iterator

import numpy as np

from app.errors import Finding, counted, finding, quoted
from app.evaluation.error_intervals import ratio_interval
from app.evaluation.metrics import COVERAGE_LEVEL, Scored, ScoreName
from app.evaluation.seen import as_numbers, chance_of_a_match, fingerprints, matches
from app.evaluation.totals import Summed
from app.evaluation.uncertainty import Z, mean_error
from app.learners.solvers.folds import sample_rows
from app.model.arrays import Floats, Ints
from app.model.families import Tweedie
from app.model.weights import mean
from app.results.reports import KnownRows
from app.training.fitting import FittedModel, ScoredRows
from app.training.plan import Plan

_USEFUL_AUC, _USEFUL_GAIN = 0.7, 0.2
_NO_MATTER = 0.05
_FEW_ROWS, _FEW_OF_A_CLASS = 50, 10


def score_findings(
    plan: Plan,
    fitted: FittedModel,
    train: Scored,
    test: ScoredRows | None,
    judged: Scored,
    summed: Summed | None,
) -> Iterator[Finding]:
    """`judged` is the most honest scores at hand: held out, else out of fold, else training.

    Where it is a sample, `summed` has the scores of all held-out rows.
    """
    target = plan.target.name
    yield from _against_guessing(target, judged)
    if judged.classes is not None:
        shares = np.where(judged.prior > 0, judged.prior, np.inf)
        if shares.min() < judged.prior.max() / 9:
            yield finding(
                "imbalanced",
                f"{quoted(judged.classes[shares.argmin()])} is only {shares.min():.1%} of the "
                "rows, so accuracy flatters. Go by precision and recall, and choose a threshold.",
                [target],
            )
    if test:
        yield from _small_test_set(plan, test.scored)
        yield from _duplicates(plan)
    # Trees always fit their own rows better, and other rows already told them when to stop.
    # A fall on the latest rows says that times change.
    if judged is not train and not fitted.learner.is_flexible and plan.times is None:
        found = list(_overfit(target, train, judged))
        if found and summed:  # what two samples suggest, all the held-out rows must bear out
            found = [] if summed.outlying_count else list(_overfit(target, train, summed))
        yield from found


def narrow_intervals(coverage: float, test: Scored, target: str) -> Iterator[Finding]:
    chance = 3 * (COVERAGE_LEVEL * (1 - COVERAGE_LEVEL) / len(test.truth)) ** 0.5
    if coverage < COVERAGE_LEVEL - max(chance, _NO_MATTER):
        yield finding(
            "narrow_intervals",
            f"The {COVERAGE_LEVEL:.0%} prediction intervals hold only {coverage:.0%} of the "
            "held-out rows, which differ from the training rows. Expect larger errors.",
            [target],
        )


def _against_guessing(target: str, judged: Scored) -> Iterator[Finding]:
    if judged.classes is None:
        guessing, losses = _losses(judged, judged.guesses), _losses(judged, judged.outputs)
        gains = guessing - losses
        gain, reach = (
            mean(gains, judged.weights),
            Z * mean_error(gains, judged.groups, judged.weights),
        )
        is_better = gain > reach or _has_lower_ratio(losses, guessing, judged)
        may_be_useful = gain + reach > _USEFUL_GAIN * mean(guessing, judged.weights)
    else:
        auc = judged.score("auc", None)
        low, high = (1, 1) if auc is None else judged.auc_interval or (auc, auc)
        is_better, may_be_useful = low > 0.5, high > _USEFUL_AUC
    guess = "the mean" if judged.classes is None else "chance"
    if not is_better and may_be_useful:
        message = f"These rows are too few to tell whether the model beats {guess}."
        yield finding("inconclusive", f"{message} Add rows, or use cv.", [target])
    elif not is_better:
        message = f"These rows don't show that the model beats {guess}."
        yield finding("no_better_than_baseline", f"{message} Add rows or better columns.", [target])


def _has_lower_ratio(losses: Floats, guessing: Floats, judged: Scored) -> bool:
    """Where a few rows make most of both losses, their ratio tells more than their gap."""
    ends = ratio_interval(losses, guessing, judged.groups, judged.weights)
    return ends is not None and ends[1] < 1


def _losses(scored: Scored, outputs: Floats) -> Floats:
    if isinstance(scored.family, Tweedie):
        return scored.family.deviances(scored.truth, outputs[:, 0])
    return np.asarray((scored.truth - outputs[:, 0]) ** 2)


def _small_test_set(plan: Plan, test: Scored) -> Iterator[Finding]:
    if (rows := plan.counts["test"]) < _FEW_ROWS:
        size = counted(rows, "held-out row")
    elif test.classes:
        counts: Ints = np.bincount(test.truth, minlength=len(test.classes))
        counts = plan.whole.held_out.tallies if plan.whole else counts
        if counts.min() >= _FEW_OF_A_CLASS:
            return
        rarest = quoted(test.classes[counts.argmin()])
        size = f"{counted(int(counts.min()), 'held-out row')} of {rarest}"
    else:
        return
    message = f"With only {size}, the metrics are rough. Add rows, or use cv for a steadier score."
    yield finding("small_test_set", message, [plan.target.name])


def _overfit(target: str, train: Scored, test: Scored) -> Iterator[Finding]:
    name: ScoreName = "r2" if test.classes is None else "auc"
    rows = sample_rows(train.truth, 20_000, has_classes=False, seed=0)
    seen = train.take(rows).score(name, None)
    unseen = test.score(name, None)
    if seen is None or unseen is None:
        return
    if test.classes is None and not isinstance(test, Summed):
        errors = (test.truth - test.outputs[:, 0]) ** 2
        spread = (test.truth - mean(test.truth, test.weights)) ** 2
        error = mean_error(errors - (1 - unseen) * spread, test.groups, test.weights)
        error /= mean(spread, test.weights)
        ceiling = unseen + 3 * float(error)  # squared errors are skewed, so a lucky split is common
    else:
        ceiling = ends[1] if (ends := test.interval(name)) else unseen
    if seen > max(unseen + 0.1, ceiling):
        yield finding(
            "overfit",
            f"{'AUC' if test.classes else 'R²'} is {seen:.2f} on training rows but {unseen:.2f} "
            "on new ones. Search for a stronger penalty, or use fewer columns or more rows.",
            [target],
        )


def _duplicates(plan: Plan) -> Iterator[Finding]:
    held = plan.counts["test"]
    copies = (
        round(held * _share_of_copies(plan.whole.known, plan.spec.refit))
        if plan.whole
        else _copies(plan)
    )
    if copies >= max(2, 0.01 * held):
        yield finding(
            "duplicate_rows",
            f"{copies:,} of the {held:,} held-out rows equal a training row in every "
            "column. If they are copies, they flatter the metrics: remove them.",
            plan.signature.names,
        )


def _copies(plan: Plan) -> int:
    """Rows that differ in a name or an id are no copies, though the model can't tell them apart."""
    train, test = plan.split.train, plan.split.test
    features = (
        as_numbers(x.field, x.values) if x.type == "text" else x.values for x in plan.features
    )
    columns = [*plan.unused, *features, plan.target.values]
    for count in (3, len(columns)):  # in most tables the first few already tell all rows apart
        prints = fingerprints(columns[:count])
        known = np.sort(prints[train])
        if (copies := int(matches(prints[test], known).sum())) < max(2, 0.01 * len(test)):
            return 0
    return copies if copies > 3 * len(test) * chance_of_a_match(columns, test, known) else 0


def _share_of_copies(known: KnownRows, includes_held_out: bool) -> float:
    """In a large table. Copies have one hash, so they are kept or left out together."""
    held, seen = known["held_out"]["prints"], known["seen"]
    if known["is_coarse"] or not len(held):
        return 0.0
    in_seen, in_held = (x.searchsorted(held, "right") - x.searchsorted(held) for x in (seen, held))
    return float(np.mean(in_seen > (in_held if includes_held_out else 0)))
