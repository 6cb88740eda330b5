"""Keeps the rows that a version held out from its successor, so that the two can be compared."""

from dataclasses import dataclass

import numpy as np

from app.errors import Invalid, counted, finding
from app.evaluation.seen import (
    Prints,
    are_told_apart,
    group_prints,
    held_out_mask,
    matches,
    row_prints,
)
from app.model.arrays import Ints
from app.model.names import match_names
from app.model.signature import Signature
from app.results.cards import Card
from app.results.reports import Report
from app.tables.table import Table
from app.training.spec import TrainSpec
from app.training.splits import Split, split_rows
from app.training.target import Target

_NEW, _LEARNED, _HELD = range(3)
_MANY_COPIES = 0.1


@dataclass(frozen=True)
class Earlier:
    """The version that is trained again."""

    card: Card
    signature: Signature
    report: Report
    parts: int
    """How many of the table's first parts it had."""

    def prints(self, table: Table) -> Prints | None:
        """Of the table's rows by its own columns, if those are there and tell rows apart."""
        fields = *self.signature.features, self.signature.target
        names = match_names([field.name for field in fields], table.columns)
        if len(names) < len(fields) or not are_told_apart(self.report):
            return None
        cells = (table.columns[names[field.name]].cells for field in fields)
        return row_prints(
            fields, [x.read_column(own).values for x, own in zip(fields, cells, strict=True)]
        )

    @property
    def spec(self) -> TrainSpec:
        options = {
            x: self.card["options"][x] for x in ("target", "test_size", "random_state", "stratify")
        }
        return TrainSpec.parse(options | {"group_by": self.card["group_by"]})


def keeping_held_out(
    fresh: Split,
    earlier: Earlier,
    table: Table,
    target: Target,
    groups: Ints | None,
    spec: TrainSpec,
) -> Split:
    """`fresh` is the split that the table would get on its own. Only new rows are drawn anew.

    Under a split by time it stands: every new row would else be held out, and none ever learned.
    """
    old, report = table.places.rows_before(earlier.parts), earlier.report
    rows, sides = np.sort(np.concatenate([fresh.train, fresh.test])), np.full(len(table), _NEW)
    if (prints := earlier.prints(table)) is not None:
        sides[matches(prints, report["seen"])] = _LEARNED
        sides[matches(prints, report["held_out"]["prints"])] = _HELD
    if old and (copies := int(np.count_nonzero(sides[old:]))) > _MANY_COPIES * len(sides[old:]) + 1:
        message = f"The earlier data has {counted(copies, 'row')} of the new file, so they count"
        advice = "If the file holds all the rows, send it with mode=replace."
        fresh.findings.append(finding("duplicate_rows", f"{message} twice. {advice}"))
    if fresh.kind in ("latest", "none") or not earlier.card["rows"]["test"]:
        return fresh
    sides[:old] = _LEARNED
    if (was_held := held_out_mask(report, old)) is not None:
        sides[:old][was_held] = _HELD
    else:  # its split follows from its rows and options
        sides[_drawn(rows[rows < old], target, groups, earlier.spec)] = _HELD
    if groups is not None:
        if (group := earlier.signature.group) and "held_out" in report:
            keys = group_prints(group, table.column(group.name, "group_by").cells)
            sides[matches(keys, report["held_out"]["groups"])] = _HELD
        by_group = np.zeros(groups.max() + 1, int)
        np.maximum.at(by_group, groups, sides)
        sides = by_group[groups]
    held = sides == _HELD
    held[_drawn(rows[sides[rows] == _NEW], target, groups, spec)] = True
    copied = [found for found in fresh.findings if found["code"] == "duplicate_rows"]
    split = Split(rows[~held[rows]], rows[held[rows]], fresh.kind, copied)
    return split if len(split.train) > 1 and len(split.test) else fresh


def _drawn(rows: Ints, target: Target, groups: Ints | None, spec: TrainSpec) -> Ints:
    try:
        return split_rows(rows, target, groups, None, spec).test
    except Invalid:  # too few to hold any out
        return rows[:0]
