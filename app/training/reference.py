"""Chooses the slots that drift is counted in, and counts the training rows."""

from dataclasses import replace

import numpy as np

from app.evaluation.metrics import Scored
from app.learners.solvers.folds import sample_rows
from app.model.arrays import Floats, Ints, Mask, Truth
from app.model.fields import BLANK, CategoryField, DateField
from app.model.labels import label_text
from app.model.model import Model
from app.model.reference import Bins, Levels, Reference, Slots, lengths, scores_of
from app.model.terms.one_hot import OneHot
from app.model.terms.scaled import Scaled
from app.results.reports import Diagnosis
from app.tables.columns.column import Column
from app.training.plan import Plan

_MOST_ROWS = 20_000
_BINS = 16
_NONE: Floats = np.empty(0)
_MOST_LEVELS = 30
_ROUNDING = 2e-7
"""A value that comes as a float32 stays in its bin."""


def make_reference(plan: Plan, model: Model, scored: Scored, diagnosis: Diagnosis) -> Reference:
    """`scored` are rows whose scores are like those that served rows will get."""
    rows = plan.learned_rows
    rows = rows[sample_rows(rows, _MOST_ROWS, has_classes=False, seed=0)]
    groups = None if plan.groups is None else plan.groups[rows]
    scaled = {term.column: term for term in model.encoder.of_kind(Scaled)}
    one_hots = {term.column: term for term in model.encoder.of_kind(OneHot)}
    falls = {x["column"]: x["mean"] for x in diagnosis["permutation_importance"]["columns"]}

    def slots_of(column: Column) -> Slots:
        field, values = column.field, column.values[rows]
        if isinstance(field, CategoryField):
            return _of_category(field, values, one_hots[field.name])
        if column.name not in scaled:
            return _bins(column.name, lengths(values) if values.dtype == object else values)
        low, high = scaled[column.name].plausible(field)
        if isinstance(field, DateField):  # time passes, so only a date long before tells anything
            return _counted(field.name, np.array([low, np.inf]), values)
        return _bins(column.name, values, low, high)

    columns = [
        replace(
            slots_of(column),
            worth=_worth(column.values[rows], groups),
            importance=max(falls.get(column.name, 0), 0),
        )
        for column in plan.features
    ]
    output = model.positive if model.classes else 0
    return Reference(columns, _of_score(scored, output, plan), output)


def _counted(name: str, edges: Floats, values: Floats) -> Slots:
    bins = Bins(name=name, trained=_NONE, edges=edges)
    return replace(bins, trained=bins.count(values).astype(float))


def _bins(name: str, values: Floats, low: float = -np.inf, high: float = np.inf) -> Slots:
    """Between quantiles. The lowest value, and one that many rows have, get a bin of their own."""
    known = np.sort(values[~np.isnan(values)])
    marks = known[np.linspace(0, len(known) - 1, _BINS + 1).astype(int)] if len(known) else known
    copies = known.searchsorted(marks, "right") - known.searchsorted(marks)
    alone = marks[(copies * 2 * _BINS > len(known)) | (marks == marks[:1])]
    below = np.nextafter(alone - _ROUNDING * abs(alone), -np.inf)
    inner = np.unique(np.append(marks + _ROUNDING * abs(marks), below))
    edges = np.concatenate([[low], inner[(low < inner) & (inner < high)], [high]])
    return _counted(name, edges, values)


def _of_category(field: CategoryField, codes: Ints, term: OneHot) -> Slots:
    known = {term.baseline, *term.levels, *term.pooled}
    is_known = np.array([level in known for level in field.levels], bool)
    return _levels(field.name, list(field.levels), codes, is_known, field.are_like_blank)


def _levels(name: str, levels: list[str], codes: Ints, is_known: Mask, is_blank: Mask) -> Slots:
    def counts_in(some: Ints) -> Ints:
        return np.asarray(np.bincount(some[some > BLANK], minlength=len(levels)) * ~is_blank)

    counts, choosing, counting = counts_in(codes), codes, codes
    if np.count_nonzero(counts) > _MOST_LEVELS:
        # The rows that choose the commonest levels have more than their share of them.
        choosing, counting = codes[::4], np.delete(codes, slice(None, None, 4))
    common = counts_in(choosing)
    kept = np.argsort(-common, kind="stable")[: min(_MOST_LEVELS, np.count_nonzero(common))]
    other, unseen, missing = range(len(kept), len(kept) + 3)
    slot_of = np.select([is_blank, is_known], [missing, other], unseen)
    slot_of[kept] = np.arange(len(kept))
    slots = Levels(
        name=name,
        trained=_NONE,
        levels=[levels[code] for code in kept],
        slot_of=np.append([unseen, missing], slot_of).astype(np.int8),
    )
    trained = slots.count(counting).astype(float)
    # New rows bring unseen levels about as often as a training row is alone with its level.
    alone = min(np.count_nonzero(counts == 1) * len(counting) / len(codes), trained[other])
    trained[[other, unseen]] += -alone, alone
    return replace(slots, trained=trained)


def _of_score(scored: Scored, output: int | None, plan: Plan) -> Slots:
    scored = scored.take(sample_rows(scored.truth, _MOST_ROWS, has_classes=False, seed=0))
    scores = scores_of(scored.outputs, output)
    if scored.classes and output is None:
        labels, everyone = list(map(label_text, scored.classes)), np.ones(len(scored.classes), bool)
        slots = _levels("score", labels, scores, everyone, ~everyone)
    else:
        slots = _bins("score", scores)
    return replace(slots, worth=_worth(scores, None if plan.groups is None else scored.groups))


def _worth(values: Truth, groups: Ints | None) -> float:
    """The variance of the mean rank if rows were unrelated, over what it is in these groups."""
    if groups is None:
        return 1.0
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2)[places] - len(values) / 2
    by_group = np.bincount(np.unique(groups, return_inverse=True)[1], ranks)
    return float(min((ranks @ ranks + 1) / (by_group @ by_group + 1), 1))
