"""Findings about whether a model's score can be believed."""

from collections.abc import Iterator

import numpy as np

from app.errors import Finding, counted, finding, listed, quoted
from app.evaluation.metrics import Scored, ScoreName
from app.evaluation.uncertainty import Z, mean_error
from app.learners.solvers.folds import sample_rows
from app.model.arrays import Floats, Matrix, Truth
from app.model.encoder import Encoder
from app.model.families import Tweedie
from app.model.weights import mean
from app.results.reports import SingleFeature, score_alone
from app.training.fitting import FittedModel, ScoredRows

_LEAKING_SCORE = 0.999
_FEW_ROWS, _FEW_OF_A_CLASS = 50, 10


def leakage(single_feature: list[SingleFeature], encoder: Encoder, rows: int) -> Iterator[Finding]:
    def levels(column: str) -> int:
        return len(encoder.parts[column].columns) - len(encoder.parts[column].words)

    columns = [
        feature["column"]
        for feature in single_feature
        if score_alone(feature) >= _LEAKING_SCORE
        # With about a row to each level, any category fits any target.
        and rows >= 3 * levels(feature["column"])
    ]
    if columns:
        yield finding(
            "leakage",
            f"{listed(columns)} alone predicts the target almost perfectly. If it is derived from "
            "the target, or unknown when you predict, exclude it and train again.",
            columns,
        )


def score_findings(
    target: str, fitted: FittedModel, train: Scored, test: ScoredRows | None, judged: Scored
) -> Iterator[Finding]:
    """`judged` is the most honest scores at hand: held out, else out of fold, else training."""
    if judged.classes is None:
        gains = _losses(judged, judged.guesses) - _losses(judged, judged.outputs)
        is_better = mean(gains, judged.weights) > Z * mean_error(
            gains, judged.groups, judged.weights
        )
    else:
        auc = judged.score("auc", None)
        is_better = auc is None or (judged.auc_interval or (auc, auc))[0] > 0.5
    if not is_better:
        guess = "the mean" if judged.classes is None else "chance"
        message = f"These rows don't show that the model beats {guess}."
        yield finding("no_better_than_baseline", f"{message} Add rows or better columns.", [target])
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
        yield from _small_test_set(target, test.scored)
        yield from _duplicates(fitted, test)
    # Trees always fit their own rows better, and other rows already told them when to stop.
    if judged is not train and not fitted.learner.is_flexible:
        yield from _overfit(target, train, judged)


def _losses(scored: Scored, outputs: Floats) -> Floats:
    if isinstance(scored.family, Tweedie):
        return scored.family.deviances(scored.truth, outputs[:, 0])
    return np.asarray((scored.truth - outputs[:, 0]) ** 2)


def _small_test_set(target: str, test: Scored) -> Iterator[Finding]:
    if len(test.truth) < _FEW_ROWS:
        size = counted(len(test.truth), "held-out row")
    elif test.classes:
        counts = np.bincount(test.truth, minlength=len(test.classes))
        if counts.min() >= _FEW_OF_A_CLASS:
            return
        rarest = quoted(test.classes[counts.argmin()])
        size = f"{counted(int(counts.min()), 'held-out row')} of {rarest}"
    else:
        return
    message = f"With only {size}, the metrics are rough. Add rows, or use cv for a steadier score."
    yield finding("small_test_set", message, [target])


def _overfit(target: str, train: Scored, test: Scored) -> Iterator[Finding]:
    name: ScoreName = "r2" if test.classes is None else "auc"
    rows = sample_rows(train.truth, 20_000, has_classes=False, seed=0)
    seen = train.take(rows).score(name, None)
    unseen = test.score(name, None)
    if seen is None or unseen is None:
        return
    if test.classes is None:
        errors = (test.truth - test.outputs[:, 0]) ** 2
        spread = (test.truth - mean(test.truth, test.weights)) ** 2
        error = mean_error(errors - (1 - unseen) * spread, test.groups, test.weights)
        error /= mean(spread, test.weights)
        ceiling = unseen + 3 * float(error)  # squared errors are skewed, so a lucky split is common
    else:
        ceiling = test.auc_interval[1] if test.auc_interval else unseen
    if seen > max(unseen + 0.1, ceiling):
        yield finding(
            "overfit",
            f"{'AUC' if test.classes else 'R²'} is {seen:.2f} on training rows but {unseen:.2f} "
            "on new ones. Search for a stronger penalty, or use fewer columns or more rows.",
            [target],
        )


def _duplicates(fitted: FittedModel, test: ScoredRows) -> Iterator[Finding]:
    def columns(matrix: Matrix, truth: Truth) -> list[Truth]:
        texts = [] if matrix.words is None else [matrix.words @ np.sin(np.arange(matrix.width))]
        return [*texts, *matrix.dense.T, *matrix.codes.T, truth]

    # In most tables the first few columns already tell all rows apart.
    theirs = columns(fitted.data.matrix, fitted.data.target)
    ours = columns(test.matrix, test.scored.truth)
    copies = 0
    for count in (3, len(ours)):
        known = np.sort(_fingerprints(theirs[:count]))
        copies = _count_among(_fingerprints(ours[:count]), known)
        if copies < max(2, 0.01 * len(test.matrix)):
            return
    # A few coarse columns repeat by chance: as often as when each is shuffled on its own.
    random = np.random.default_rng(0)
    shuffled = [random.permutation(column) for column in ours]
    if copies > 3 * _count_among(_fingerprints(shuffled), known):
        yield finding(
            "duplicate_rows",
            f"{copies:,} of the {len(test.matrix):,} held-out rows equal a training row in every "
            "used column. If they are copies, they flatter the metrics: remove them.",
            test.encoder.parts,
        )


def _fingerprints(columns: list[Truth]) -> Truth:
    prints = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        prints ^= (column + 0.0).view(np.uint64)
        prints ^= prints >> np.uint64(32)
        prints *= np.uint64(0x9E3779B97F4A7C15)
    return prints


def _count_among(prints: Truth, known: Truth) -> int:
    prints = np.sort(prints)
    return int(np.count_nonzero(known.take(np.searchsorted(known, prints), mode="clip") == prints))
