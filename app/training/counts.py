"""A frequency table has one row for each class of each kind of case, with its count as the weight.

To hold out such a row would teach that its class never occurs there. So the cases are split.
"""

from dataclasses import replace

import numpy as np

from app.errors import finding
from app.evaluation.seen import as_numbers, fingerprints
from app.model.arrays import Floats, Ints, distinct
from app.model.weights import are_repeats
from app.tables.columns.column import Column
from app.training.plan import Plan
from app.training.repeats import are_coarse
from app.training.splits import split_rows

_MOST_ADDED_ROWS = 100_000
_MOST_ADDED_CELLS = 2e6
_VERY_COARSE = 0.25


def by_cases(plan: Plan, is_retrained: bool = False) -> Plan:
    """With a row for each case, or for each bundle of very many. Any other plan stays as it is."""
    if plan.weights is None or plan.group or plan.time:
        return plan
    rows = np.sort(np.concatenate([plan.split.train, plan.split.test]))
    if not (are_repeats(counts := plan.weights[rows]) and _is_frequency_table(plan, rows)):
        return plan
    bundle = _bundle_sizes(plan, rows, counts)
    bundles = np.ceil(counts / bundle).astype(np.intp)
    rows, weights = rows.repeat(bundles), bundle.repeat(bundles)
    weights[bundles.cumsum() - 1] = counts - bundle * (bundles - 1)
    target = replace(plan.target, values=plan.target.values[rows])
    split = split_rows(np.arange(len(rows)), target, None, None, plan.spec)
    unit = "cases" if bundle.max() == 1 else f"bundles of up to {bundle.max():,.0f} cases"
    message = f"The table counts cases, so its rows were split and are counted as {unit}."
    findings = [each for each in plan.findings if each["code"] != "small_class"]
    findings += [finding("counted_cases", message), *split.findings]
    if is_retrained:
        message = "Cases are split afresh, so this version may have learned from some that the"
        findings.append(finding("new_split", f"{message} last one held out."))
    return replace(
        plan,
        features=[Column.of_values(x.field, x.values[rows]) for x in plan.features],
        target=target,
        split=split,
        weights=weights,
        places=plan.places.take(rows),
        unused=[],
        findings=findings,
        dropped_before=plan.counts["dropped"],
    )


def _bundle_sizes(plan: Plan, rows: Ints, counts: Floats) -> Floats:
    """For each row. Every class gets its share of the bundles, so a rare one's cases stay apart."""
    most = min(_MOST_ADDED_ROWS, _MOST_ADDED_CELLS / len(plan.features))
    if counts.sum() <= most:
        return np.ones(len(rows))
    kinds = np.unique(plan.target.values[rows], return_inverse=True)[1]
    by_kind = np.bincount(kinds, counts)
    return np.asarray(np.ceil(by_kind * len(by_kind) / most)[kinds])


def _is_frequency_table(plan: Plan, rows: Ints) -> bool:
    """Its target is a dimension, and each cell has one row, or many if a dimension is left out."""
    features, target = [as_numbers(x.field, x.values[rows]) for x in plan.features], plan.target
    if not (target.classes or are_coarse([target.values[rows]], _VERY_COARSE)):
        return False
    cells = fingerprints([*features, target.values[rows], plan.places.parts[rows]])
    has_each_once = len(distinct(cells)) == len(rows)
    return are_coarse(features) if has_each_once else are_coarse(features, _VERY_COARSE)
