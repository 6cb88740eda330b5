"""Which rows are held out."""

import math
from dataclasses import dataclass, field

import numpy as np

from app.errors import Finding, Invalid, counted, finding, listed
from app.model.arrays import Floats, Ints, distinct
from app.results.metrics import SplitKind
from app.training.shuffles import shuffled, shuffled_by_class
from app.training.spec import TrainSpec
from app.training.target import Target


@dataclass
class Split:
    train: Ints
    test: Ints
    kind: SplitKind
    findings: list[Finding] = field(default_factory=list)


def split_rows(
    rows: Ints, target: Target, groups: Ints | None, times: Floats | None, spec: TrainSpec
) -> Split:
    """`groups` and `times` cover every row of the table."""
    if spec.test_size == 0:
        return Split(rows, rows[:0], "none")
    held = math.ceil(spec.test_size * len(rows))
    if len(rows) - held < 2:
        raise Invalid(
            "too_few_rows",
            f"Holding out {held} of {counted(len(rows), 'row')} leaves too few to train on. "
            "Add rows, or lower test_size (0 trains on every row).",
        )
    if times is not None:
        return latest_rows(rows, times[rows], held)
    if groups is not None:
        return _grouped(rows, groups[rows], spec)
    if target.classes is not None and spec.stratify is not False:
        return _stratified(rows, target, spec)
    return _random(rows, spec)


def _random(rows: Ints, spec: TrainSpec, by: Ints | None = None) -> Split:
    asked = spec.test_size, spec.random_state
    train, test = shuffled(len(rows), *asked) if by is None else shuffled_by_class(by, *asked)
    if rows[-1] >= len(rows):  # some were dropped
        train, test = rows[train], rows[test]
    return Split(train, test, "random" if by is None else "stratified")


def _stratified(rows: Ints, target: Target, spec: TrainSpec) -> Split:
    assert target.classes is not None
    labels = target.values[rows].astype(np.int16)  # which numpy sorts by radix
    counts = np.bincount(labels)
    alone = (counts == 1)[labels]
    rest, classes = int((~alone).sum()), int((counts > 1).sum())
    held = math.ceil(spec.test_size * rest)
    if not 0 < classes <= min(held, rest - held):
        split = _random(rows, spec)
        message = "There are too few rows to put each class on both sides, so the split is random."
    else:
        others = ~alone if rest < len(rows) else slice(None)
        split = _random(rows[others], spec, labels[others])
        if rest < len(rows):
            split.train = np.concatenate([split.train, rows[alone]])
        tested = np.bincount(target.values[split.test], minlength=len(counts))
        untested = np.flatnonzero(tested == 0)
        if not len(untested):
            return split
        names = listed(target.classes[int(i)] for i in untested)
        message = f"The metrics say nothing about {names}: too few rows to hold any out."
    split.findings.append(finding("small_class", f"{message} Add rows.", [target.name]))
    return split


def _grouped(rows: Ints, groups: Ints, spec: TrainSpec) -> Split:
    count = len(names := distinct(groups))
    if math.ceil(spec.test_size * count) >= count:
        detail = f"With {counted(count, 'group')}, none is left to train on."
        raise Invalid("too_few_groups", f"{detail} Change group_by, or lower test_size.")
    is_held = np.isin(groups, names[shuffled(count, spec.test_size, spec.random_state)[1]])
    train, test = np.flatnonzero(~is_held), np.flatnonzero(is_held)
    sizes = np.bincount(groups[test])
    if not spec.group_by and len(test) > 2 * spec.test_size * len(rows) and sizes.max() < len(test):
        is_largest = groups[test] == sizes.argmax()  # such as the customer "guest"
        train, test = np.sort(np.append(train, test[is_largest])), test[~is_largest]
    return Split(rows[train], rows[test], "grouped")


def latest_rows(rows: Ints, times: Floats, held: int) -> Split:
    """Rows of the same time stay together."""
    order = np.argsort(times, kind="stable")
    steps = np.flatnonzero(np.diff(times[order])) + 1
    if not len(steps):
        detail = "No row is later than another by split_by. Choose another column."
        raise Invalid("invalid_field", detail)
    cut = steps[np.abs(steps - (len(rows) - held)).argmin()]
    return Split(rows[order[:cut]], rows[order[cut:]], "latest")
