"""Fits the encoder and the weights to some rows, and scores the model on others."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from app.errors import Invalid, quoted
from app.evaluation.metrics import Scored
from app.evaluation.uncertainty import periods
from app.features.fitting import encode, fit_encoder
from app.learners.base import Learner, OutOfFold, Shape, Solution, TrainingSet, Whole
from app.learners.solvers.folds import out_of_fold
from app.model.arrays import Floats, Ints, Matrix, Truth
from app.model.encoder import Encoder
from app.model.model import Model
from app.model.terms.base import MOST_WORDS, Encoding
from app.model.terms.words import Words
from app.model.weights import of_rows
from app.settings import MB
from app.training.outline import Outline, Recipe
from app.training.plan import Plan
from app.training.progress import Progress
from app.training.repeats import in_one_form

_NEVER = -1e6
"""The score of a class that had no training row."""
_MARGIN = 0.25
"""How far past the training targets a bounded prediction may lie, as a share of their range."""
_MORE_LEVELS = 2000
_MOST_UNPENALISED_WORDS = 500
_BYTES_FOR_A_WORD = 48
"""Its value and column, in the matrix and in a solver's blocks, and what products need."""


@dataclass
class FittedModel:
    model: Model
    model_type: str
    learner: Learner
    rows: Ints
    """The table's row for each of `data`'s."""
    data: TrainingSet
    solution: Solution
    prior: Floats
    """The training rows' class shares, or their mean; with an exposure, for one unit of it."""
    copies: Ints | None

    @cached_property
    def out_of_fold(self) -> OutOfFold | None:
        data = self.data if self.data.groups is not None else replace(self.data, groups=self.copies)
        try:
            return out_of_fold(self.learner.fit, data, self.solution)
        except Invalid:  # a fold diverged
            return None

    def as_scored(self, plan: Plan, some: Ints, outputs: Floats) -> Scored:
        """Of some of `data`'s rows."""
        scored = as_scored(plan, self, self.rows[some], outputs)
        return replace(scored, weights=of_rows(self.data.given_weights, some))

    @property
    def unseen_classes(self) -> list[int]:
        return np.flatnonzero(self.prior == 0).tolist() if self.model.classes else []


@dataclass
class ScoredRows:
    """Some of the table's rows, encoded and scored."""

    indexes: Ints
    encoder: Encoder
    matrix: Matrix
    scored: Scored


def in_reading_order(rows: Ints) -> Ints:
    """Many rows are fetched several times faster in the file's order."""
    if len(rows) < 100_000:
        return rows
    chosen = np.zeros(rows.max() + 1, bool)
    chosen[rows] = True
    return np.flatnonzero(chosen)


def fit_rows(
    plan: Plan,
    learner: Learner,
    rows: Ints,
    progress: Progress | None = None,
    stand_for: Literal["train", "all"] | None = None,
) -> FittedModel:
    """Only the final fit has a `progress`, and with it a learning curve on the held-out rows.

    In a large table, `rows` may `stand_for` all the training rows, or for the held-out ones too.
    """
    spec, target, whole = plan.spec, plan.target, plan.whole if stand_for else None
    weights, class_count = of_rows(plan.weights, rows), len(target.classes or ())
    if whole:
        outline = whole.outline(stand_for == "all")
    else:
        outline = Outline.of(
            target.values[rows], weights, of_rows(plan.exposures, rows), class_count
        )
    is_flexible = spec.compares or learner.is_flexible
    copies = None
    if learner.draws_rows and not whole:
        rows, weights, copies = in_one_form(plan, rows, learner)
    learner = learner.settled(outline.rows if whole else len(rows), spec.random_state)
    seen = np.flatnonzero(outline.tallies)
    if target.classes is not None and len(seen) < 2:
        raise Invalid(
            "single_class",
            f"Every training row has the class {quoted(target.classes[seen[0]])}. Add rows of "
            "another, or change the split (test_size=0 trains on every row).",
        )
    encoding = Encoding(
        scaling=spec.scaling,
        missing=spec.missing,
        max_levels=spec.max_levels,
        may_shift=learner.has_intercept,
        has_baselines=not learner.penalised,
        more_levels=_MORE_LEVELS
        if is_flexible and "max_levels" not in spec.model_fields_set
        else 0,
        max_words=MOST_WORDS if learner.penalised else _MOST_UNPENALISED_WORDS,
    )
    encoder = fit_encoder(plan.signature, plan.features, rows, encoding, weights, outline.profiles)
    words = sum(len(term.words) for term in encoder.of_kind(Words))
    columns = encoder.dense_width, encoder.block_count, words, encoder.width
    shape = Shape(len(rows), outline.weight, *columns, outputs=class_count or 1)
    learner = learner.for_shape(shape)
    _check_size(plan, encoder, shape, learner)
    is_plain_number = not class_count and getattr(learner, "family", None) == "gaussian"
    recipe = Recipe(
        encoder, seen, _class_weights(plan, learner, outline.sums) if class_count else None
    )
    data = replace(
        recipe.training_set(plan.features, target.values, rows, weights),
        groups=None if plan.groups is None else plan.groups[rows],
        times=of_rows(plan.times, rows),
        parts=encoder.parts,
        bounds=_bounds(outline.low, outline.high) if is_flexible and is_plain_number else None,
        random_state=spec.random_state,
        positive=target.positive,
        may_scale_target=spec.scaling != "none",
    )
    if whole:
        passes = whole.rows(recipe, stand_for == "all")
        data = replace(data, whole=Whole(passes, outline.rows, outline.weight, outline.are_repeats))
    if progress:
        data = replace(
            data,
            on_progress=progress.enter("fitting", max(progress.share, 0.3), 0.9),
            on_epoch=progress.epochs.append,
            held_out=partial(_held_out, plan, encoder, seen),
        )
    solution = widened(learner.fit(data), outline.prior)
    model = Model(
        signature=plan.signature,
        encoder=encoder,
        scorer=solution.scorer,
        family=solution.family,
        classes=target.classes,
        positive=target.positive,
        threshold=plan.threshold,
        bounds=data.bounds,
    )
    model_type, learner = solution.chosen or (plan.model_type, learner)
    return FittedModel(model, model_type, learner, rows, data, solution, outline.prior, copies)


def _bounds(low: float, high: float) -> tuple[float, float]:
    margin = _MARGIN * (high - low)
    floor, ceiling = 0 if low >= 0 else -np.inf, 0 if high <= 0 else np.inf
    return float(max(low - margin, floor)), float(min(high + margin, ceiling))


def _held_out(
    plan: Plan, encoder: Encoder, seen: Ints
) -> tuple[Matrix, Truth, Floats | None] | None:
    rows = plan.split.test
    truth = plan.target.values[rows]
    if len(seen):
        known = np.isin(truth, seen)
        rows, truth = rows[known], np.searchsorted(seen, truth[known])
    if not len(rows):
        return None
    return encode(encoder, plan.features, rows), truth, of_rows(plan.weights, rows)


def score_rows(
    plan: Plan, fitted: FittedModel, rows: Ints, matrix: Matrix | None = None
) -> ScoredRows:
    model = fitted.model
    matrix = encode(model.encoder, plan.features, rows) if matrix is None else matrix
    return ScoredRows(
        rows, model.encoder, matrix, as_scored(plan, fitted, rows, model.outputs(matrix))
    )


def as_scored(plan: Plan, fitted: FittedModel, rows: Ints, outputs: Floats) -> Scored:
    target = plan.target
    return Scored(
        truth=target.values[rows],
        outputs=outputs,
        classes=target.classes,
        positive=target.positive,
        prior=fitted.prior,
        groups=_related(plan, rows),
        weights=of_rows(plan.weights, rows),
        exposures=of_rows(plan.exposures, rows),
        family=fitted.model.family,
    )


def _related(plan: Plan, rows: Ints) -> Ints | None:
    """Rows whose errors go together, which an interval must count as one: groups, or periods."""
    if plan.groups is not None:
        return plan.groups[rows]
    return None if plan.times is None else periods(plan.times[rows])


def _class_weights(plan: Plan, learner: Learner, counts: Truth) -> Floats | None:
    asked = getattr(learner, "class_weight", None)
    if not asked:
        return None
    weights = np.ones(len(counts))
    if asked == "balanced":
        weights = counts.sum() / (np.count_nonzero(counts) * np.where(counts, counts, 1))
    else:
        for label, weight in asked.items():
            weights[plan.target.place_of(label, "class_weight")] = weight
    return weights


def _check_size(plan: Plan, encoder: Encoder, shape: Shape, learner: Learner) -> None:
    if shape.width == 0 and not learner.has_intercept:
        raise Invalid("no_features", "Every feature is constant, and there is no intercept.")
    rows, words = shape.rows, sum(term.words_in_a_row for term in encoder.of_kind(Words))
    needed = (shape.matrix_bytes + rows * words * _BYTES_FOR_A_WORD + learner.memory(shape)) / MB
    if needed > plan.limits.max_matrix_mb:
        raise Invalid(
            "matrix_too_large",
            f"Fitting {rows:,} rows of {encoder.width:,} encoded columns needs about "
            f"{needed:,.0f} MB of memory, and the limit is {plan.limits.max_matrix_mb:,g} MB. "
            f"Lower {learner.memory_options}, "
            "exclude columns, or raise FITSERVE_MAX_MATRIX_MB.",
        )


def widened(solution: Solution, prior: Floats) -> Solution:
    """Give the classes that training never saw an output, at probability 0."""
    seen, class_count = np.flatnonzero(prior), len(prior)
    if class_count in (1, len(seen)):
        return solution
    family, places = solution.family.among_more_classes(seen)
    bias = np.full(class_count, _NEVER)
    bias[seen] = 0
    scorer = solution.scorer.mapped(np.eye(class_count)[places], bias)
    return replace(solution, scorer=scorer, family=family)
