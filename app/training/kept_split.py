"""Keeps the rows that a version held out from its successor, so that the two can be compared."""

from dataclasses import dataclass, replace

import numpy as np

from app.errors import Invalid, counted, finding
from app.evaluation.seen import Prints, as_numbers, fingerprints, matches
from app.model.arrays import Floats, Ints, Mask, Truth
from app.results.cards import Card
from app.results.reports import HeldOut, Report
from app.tables.columns.column import Column
from app.training.spec import TrainSpec
from app.training.splits import Split, split_rows
from app.training.target import Target

_NEW, _LEARNED, _HELD = range(3)
_FEW_TWINS = 0.05


@dataclass(frozen=True)
class Earlier:
    """What is known of the earlier version's split."""

    rows: int
    """The table's first rows that it had."""
    held: Mask | None
    """For each of those, if it recorded that."""
    options: TrainSpec
    prints: tuple[Prints, Prints] | None
    """Of the rows that it learned from and held out, if rows can be told apart."""


def identities(features: list[Column], target: Target) -> list[Truth]:
    return [
        *(as_numbers(x.field, x.values) for x in features),
        as_numbers(target.field, target.values),
    ]


def record_held_out(split: Split, prints: Prints) -> HeldOut:
    held = np.zeros(len(prints), bool)
    held[split.test] = held[split.unused] = True
    return HeldOut(rows=len(held), bits=np.packbits(held), prints=np.sort(prints[held]))


def earlier_split(card: Card, report: Report, rows: int) -> Earlier | None:
    if not card["rows"]["test"]:
        return None
    options = {name: card["options"][name] for name in ("test_size", "random_state", "stratify")}
    spec = TrainSpec.parse(options | {"target": card["target"], "group_by": card["group_by"]})
    if "held_out" not in report:  # format 1
        return Earlier(rows, None, spec, None)
    record = report["held_out"]
    held = np.unpackbits(record["bits"], count=record["rows"]).view(bool)
    seen = report["seen"]
    are_told_apart = not report["is_coarse"] or np.mean(seen[1:] == seen[:-1]) < _FEW_TWINS
    prints = (seen, record["prints"]) if are_told_apart else None
    return Earlier(rows, held if rows == len(held) else None, spec, prints)


def keeping_held_out(
    fresh: Split,
    earlier: Earlier,
    features: list[Column],
    target: Target,
    groups: Ints | None,
    times: Floats | None,
    spec: TrainSpec,
) -> Split:
    """`fresh` is the split that the table would get on its own. Only new rows are drawn anew."""
    if not len(fresh.test):
        return fresh
    rows = np.sort(np.concatenate([fresh.train, fresh.test]))
    sides = np.full(len(target.values), _NEW)
    if earlier.prints:
        prints = fingerprints(identities(features, target))
        for side, known in zip((_LEARNED, _HELD), earlier.prints, strict=True):
            sides[matches(prints, known)] = side
    copies = int(np.count_nonzero(sides[earlier.rows :])) if earlier.rows else 0
    sides[: earlier.rows] = _LEARNED
    if earlier.held is not None:
        sides[: earlier.rows][earlier.held] = _HELD
    elif earlier.rows:  # its split follows from its rows and options
        sides[
            split_rows(rows[rows < earlier.rows], target, groups, times, earlier.options).test
        ] = _HELD
    if groups is not None:
        by_group = np.zeros(groups.max() + 1, int)
        np.maximum.at(by_group, groups, sides)
        sides = by_group[groups]
    if times is not None:
        split = _still_the_latest(fresh, sides == _HELD)
    else:
        held = sides == _HELD
        held[_drawn(rows[sides[rows] == _NEW], target, groups, spec)] = True
        split = Split(rows[~held[rows]], rows[held[rows]], fresh.kind)
    if len(split.train) < 2 or not len(split.test):
        return fresh
    if copies > 0.01 * (len(sides) - earlier.rows) + 1:
        message = f"The earlier data has {counted(copies, 'row')} of the new file, so they count"
        advice = "If the file holds all the rows, send it with mode=replace."
        split.findings.append(finding("duplicate_rows", f"{message} twice. {advice}"))
    return split


def _drawn(rows: Ints, target: Target, groups: Ints | None, spec: TrainSpec) -> Ints:
    try:
        return split_rows(rows, target, groups, None, spec).test
    except Invalid:  # too few to hold any out
        return rows[:0]


def _still_the_latest(fresh: Split, is_held: Mask) -> Split:
    """Rows between training rows are easier than later ones, so scoring them would flatter."""
    unused = fresh.train[is_held[fresh.train]]
    split = replace(fresh, train=fresh.train[~is_held[fresh.train]], unused=unused)
    if len(unused):
        message = f"{counted(len(unused), 'row')} that were held out before are neither learned"
        message += " from nor scored, being no longer the latest. refit=true learns from them too."
        split.findings.append(finding("kept_held_out", message))
    return split
