"""Runs the diagnostics, the costly ones on seeded samples of a stated size."""

import numpy as np

from app.evaluation.assumptions import (
    check_assumptions,
    check_family,
    none_tested,
    variance_inflation,
)
from app.evaluation.importance import permutation_importance, single_feature_scores, word_pulls
from app.features.fitting import encode
from app.learners.solvers.folds import sample_rows
from app.model.arrays import Floats, Ints, Matrix
from app.model.encoder import Encoder
from app.model.families import Tweedie
from app.model.fields import CategoryField
from app.model.terms.one_hot import OneHot
from app.model.terms.scaled import Scaled
from app.model.terms.words import Words
from app.results.reports import Diagnosis, Inflation, PlotSample, SingleFeature
from app.tables.columns.column import Column
from app.threads import one_blas_thread
from app.training.fitting import FittedModel, ScoredRows
from app.training.plan import Plan

_MOST_ROWS = 10_000
_MOST_SHUFFLED_ROWS = 2000
_MOST_TESTED_COLUMNS = 600
_PLOTTED_ROWS, _PLOTTED_COLUMNS = 600, 30
_PLOTTED_WORDS = 7


def diagnose(fitted: FittedModel, train: ScoredRows, held_out: ScoredRows, seed: int) -> Diagnosis:
    model = fitted.model
    has_classes = model.classes is not None
    columns, outputs = len(model.signature.features), model.scorer.output_count
    most = min(_MOST_ROWS, 2e6 / (columns * outputs))
    alone = sample_rows(train.scored.truth, most, has_classes, seed)
    cost = 10 * model.scorer.row_cost + 500 * outputs
    repeats = 5 if columns <= 100 and model.scorer.row_cost < 2000 else 2
    most = min(_MOST_SHUFFLED_ROWS, 1e9 / (columns * repeats * cost))
    shuffled = sample_rows(held_out.scored.truth, most, has_classes, seed)
    diagnostics = Diagnosis(
        single_feature=single_feature_scores(model, train.matrix[alone], train.scored.take(alone)),
        permutation_importance=permutation_importance(
            model, held_out.matrix[shuffled], held_out.scored.take(shuffled), repeats, seed
        ),
        rows_used={"single_feature": len(alone), "permutation_importance": len(shuffled)},
        seed=seed,
    )
    if model.scorer.is_linear and not has_classes:
        with one_blas_thread():  # more only get in each other's way on so few rows
            _add_assumptions(diagnostics, fitted, train)
    return diagnostics


def _add_assumptions(diagnostics: Diagnosis, fitted: FittedModel, train: ScoredRows) -> None:
    truth, encoder = train.scored.truth, fitted.model.encoder
    residuals = truth - train.scored.outputs[:, 0]
    sample, used = None, 0
    if encoder.width <= _MOST_TESTED_COLUMNS:
        most = min(_MOST_ROWS, max(1e8 / (encoder.width + 1) ** 2, 5 * encoder.width))
        rows = sample_rows(truth, most, has_classes=False, seed=diagnostics["seed"])
        sample = train.matrix[rows].expanded(), truth[rows], residuals[rows]
        used = len(rows)
        inflation = variance_inflation(sample[0], encoder.dense_width)
        diagnostics["variance_inflation"] = [
            Inflation(column=term.column, vif=value)
            for term, value in zip(encoder.of_kind(Scaled), inflation, strict=True)
        ]
    file_order, rows_used = np.argsort(train.indexes), diagnostics["rows_used"]
    family, weights = fitted.model.family, train.scored.weights
    rows_used["variance_inflation"] = used
    if isinstance(family, Tweedie):
        residuals = family.pearson_residuals(truth, train.scored.outputs[:, 0])
        residuals *= 1 if weights is None else np.sqrt(weights)
        freedom = fitted.data.freedom(_free_parameters(fitted))
        found = check_family(residuals[file_order], freedom, family.has_dispersion)
        rows_used.update(dict.fromkeys(found, len(truth)))
    elif weights is not None:
        found = none_tested("the rows have weights")
    else:
        has_intercept = fitted.learner.has_intercept
        found = check_assumptions(residuals[file_order], sample, has_intercept, float(truth.std()))
        rows_used.update(linearity=used, homoscedasticity=used)
        rows_used.update(independence=len(truth), normality=len(truth))
    diagnostics["assumptions"] = found


def _free_parameters(fitted: FittedModel) -> int:
    """Under a penalty each level has a column, and one of them follows from the others."""
    encoder = fitted.model.encoder
    spare = len(encoder.of_kind(OneHot)) if fitted.learner.penalised else 0
    return encoder.width + fitted.learner.has_intercept - len(fitted.solution.aliased) - spare


def plot_sample(
    plan: Plan, encoder: Encoder, rows: Ints, single_feature: list[SingleFeature]
) -> PlotSample:
    rows = np.random.default_rng(0).choice(rows, min(len(rows), _PLOTTED_ROWS), replace=False)
    best = {feature["column"] for feature in single_feature[:_PLOTTED_COLUMNS]}
    columns = {c.name: _shown(c, rows) for c in plan.features if c.name in best}
    for term in encoder.of_kind(Words):
        if term.column in best:  # a report keeps no text
            columns[term.column] = _telling_words(plan, encoder, term, rows)
    return PlotSample(columns=columns, truth=plan.target.values[rows])


def _telling_words(plan: Plan, encoder: Encoder, term: Words, rows: Ints) -> list[str]:
    """For each row, the first that it has of the few words that tell the most."""
    matrix, own = encode(encoder, plan.features, rows), encoder.parts[term.column].words
    assert matrix.words is not None
    words, truth = matrix.words.within(own), plan.target.values[rows]
    goals = [truth == label for label in np.unique(truth)] if plan.target.classes else [truth]
    pulls = np.linalg.norm([word_pulls(words, matrix.width, y, None) for y in goals], axis=0)
    shown = np.full(len(rows), "(other texts)", object)
    for place in np.argsort(pulls[own.start : own.stop])[-_PLOTTED_WORDS:]:
        shown[words.rows[words.columns == own.start + place]] = term.words[place]
    return list(shown)


def _shown(column: Column, rows: Ints) -> Floats | list[str]:
    if not isinstance(column.field, CategoryField):
        return column.values[rows]
    levels = [*column.field.levels, ""]  # BLANK is the last
    return [levels[code] for code in column.values[rows]]


def term_spreads(encoder: Encoder, matrix: Matrix, means: Floats) -> Floats:
    """Each matrix column's standard deviation, in its own units."""
    spreads = np.sqrt(np.abs(means * (1 - means)))  # right for the columns of 0 and 1
    sample = matrix.dense[:: len(matrix) // _MOST_ROWS + 1]
    scales = np.nan_to_num([term.scale for term in encoder.of_kind(Scaled)])
    spreads[: len(scales)] = sample.std(axis=0) * scales
    if (words := matrix.words) is not None:
        squares = np.bincount(words.columns, words.values**2, matrix.width) / len(matrix)
        spreads[words.first :] = np.sqrt(np.abs(squares - means**2))[words.first :]
    return spreads
