"""A frequency table has one row for each class of each kind of case, with its count as the weight.

To hold out such a row would teach that its class never occurs there. So the cases are split.
"""

from dataclasses import replace

import numpy as np

from app.errors import finding
from app.evaluation.seen import as_numbers, fingerprints
from app.model.arrays import Ints
from app.model.weights import are_repeats
from app.tables.columns.column import Column
from app.training.plan import Plan
from app.training.repeats import are_coarse
from app.training.splits import split_rows

_MOST_ADDED_ROWS = 100_000
_MOST_ADDED_CELLS = 2e6


def by_cases(plan: Plan) -> Plan:
    """With a row for each case, or for each bundle of very many. Any other plan stays as it is."""
    if plan.weights is None or plan.target.classes is None or plan.group or plan.time:
        return plan
    rows = np.sort(np.concatenate([plan.split.train, plan.split.test]))
    if not (are_repeats(counts := plan.weights[rows]) and _is_frequency_table(plan, rows)):
        return plan
    most = min(_MOST_ADDED_ROWS, _MOST_ADDED_CELLS / len(plan.features))
    bundle = np.ceil(counts.sum() / most)
    bundles = np.ceil(counts / bundle).astype(np.intp)
    rows, weights = rows.repeat(bundles), np.full(bundles.sum(), bundle)
    weights[bundles.cumsum() - 1] = counts - bundle * (bundles - 1)
    target = replace(plan.target, values=plan.target.values[rows])
    split = split_rows(np.arange(len(rows)), target, None, None, plan.spec)
    unit = "cases" if bundle == 1 else f"bundles of up to {bundle:,.0f} cases"
    message = f"The table counts cases by class, so its rows were split and are counted as {unit}."
    findings = [each for each in plan.findings if each not in plan.split.findings]
    return replace(
        plan,
        features=[Column.of_values(x.field, x.values[rows]) for x in plan.features],
        target=target,
        split=split,
        weights=weights,
        places=plan.places.take(rows),
        unused=[],
        findings=[*findings, finding("counted_cases", message), *split.findings],
    )


def _is_frequency_table(plan: Plan, rows: Ints) -> bool:
    """Many rows share their features with another, and yet none in a file shares its class too."""
    features = [as_numbers(x.field, x.values[rows]) for x in plan.features]
    if not are_coarse(features):
        return False
    cells = fingerprints([*features, plan.target.values[rows], plan.places.parts[rows]])
    return len(np.unique(cells)) == len(rows)
