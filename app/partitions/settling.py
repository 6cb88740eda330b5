"""Reads a partition through the signature, once: its typed columns, its split and its profiles."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.evaluation.seen import Prints, lots, row_prints
from app.features.fitting import condensed, profile_of
from app.model.arrays import Floats, Ints, Mask, Truth
from app.model.fields import BLANK, UNSEEN, CategoryField
from app.model.weights import of_rows
from app.partitions.rules import Rules, group_keys
from app.partitions.shelf import LINES, Shelf, narrowed, values_as_columns, values_in
from app.partitions.survey import Cells, Partition
from app.partitions.table import Layout
from app.tables.columns.cells import NumberCells
from app.tables.columns.column import Column
from app.tables.places import in_part
from app.training.outline import Outline
from app.training.usable import Dropped, usable_rows, with_weight

DROPPED, TRAIN, TEST = range(3)
SIDES, POSITIONS, GROUPS, TIMES, BY_LOT = "sides", "positions", "groups", "times", "by lot"
_WORKING = 2
_SPLIT = 3
"""Added to `random_state`, so that the samples' lots are never the split's."""
MOST_NEW_LEVELS = 20_000
"""Of a column. A longer tail of levels that no sample has would be pooled anyway."""


class Task(NamedTuple):
    partition: Partition
    layout: Layout
    was_held: Mask
    """For its first rows, if an earlier version had them."""


@dataclass
class Settled:
    surprises: dict[str, dict[str, int]]
    """By column, the cells that the sample didn't foresee, each with its first row."""
    rewritten: frozenset[int]
    """Which of the rules' fields differ from their cells, and so were written again."""
    dropped: Dropped
    outlines: dict[int, Outline]
    """By side."""
    held: NDArray[np.uint8]
    prints: dict[int, Prints]


class Typed(NamedTuple):
    """Some rows, as the signature reads them."""

    features: list[Column]
    target: Truth
    weights: Floats | None
    exposures: Floats | None

    @classmethod
    def of(cls, rules: Rules, values: list[NDArray[Any]]) -> Self:
        signature, count = rules.signature, len(rules.signature.features)
        features = list(map(Column.of_values, signature.features, values))
        target = values[count]
        target = target.astype(np.intp) if isinstance(signature.target, CategoryField) else target
        exposures = next((x.values for x in features if x.name == signature.exposure), None)
        return cls(features, target, values[-1] if signature.weight else None, exposures)


def settle(shelf: Shelf, rules: Rules, task: Task) -> Settled:
    partition, signature = task.partition, rules.signature
    names = {field.name for field in (*rules.fields, signature.group, rules.time) if field}
    cells, lines = task.layout.read(shelf, partition, sorted(names))
    columns = [Column(field, cells[field.name]) for field in rules.fields]
    values = [column.values for column in columns]
    typed, numbers = Typed.of(rules, values), partition.start + np.arange(partition.rows)
    time = Column(rules.time, cells[rules.time.name]) if rules.time else None
    rows, dropped = _usable(rules, columns, time)
    surprises = _surprises([*columns, *filter(None, [time])], rows)
    rows = (
        rows[np.isin(rows, np.flatnonzero(typed.target == UNSEEN), invert=True)]
        if _classes(rules)
        else rows
    )
    extras: dict[str, NDArray[Any]] = {POSITIONS: in_part(partition.part, lines)}
    if signature.group:
        extras[GROUPS] = group_keys(signature.group, cells[signature.group.name], numbers)
    if time:
        extras[TIMES] = _times(time)
    sides = _sides(rules, rows, extras.get(GROUPS, numbers), extras.get(TIMES), task.was_held)
    rewritten = frozenset(i for i, column in enumerate(columns) if not _is_as_stored(column, task))
    stored = {str(i): _for_storing(values[i]) for i in rewritten} | {SIDES: sides}
    shelf.write(f"{partition.name}-typed", values_as_columns(stored))
    extras[BY_LOT] = lots(numbers, _WORKING) < rules.sampled_share
    sample = _sampled(rules, sides, extras[BY_LOT], typed.target)
    drawn = {str(i): own for i, own in enumerate(values)} | extras | {SIDES: sides}
    shelf.write(
        f"{partition.name}-sample", values_as_columns({k: x[sample] for k, x in drawn.items()})
    )
    count = len(signature.features) + 1
    prints = row_prints(rules.fields[:count], values[:count])
    is_kept = prints < np.uint64(rules.prints_below)
    by_side = {side: np.flatnonzero(sides == side) for side in (TRAIN, TEST)}
    return Settled(
        surprises=surprises,
        rewritten=rewritten,
        dropped=dropped,
        outlines={
            side: _outline(rules, typed, own, side == TRAIN or rules.outlines_test)
            for side, own in by_side.items()
        },
        held=np.packbits(sides == TEST),
        prints={side: prints[own][is_kept[own]] for side, own in by_side.items()},
    )


def load(
    shelf: Shelf, rules: Rules, task: Task, rewritten: frozenset[int]
) -> tuple[Typed, Ints, Ints]:
    """A settled partition, with each row's side and position."""
    partition, places = task.partition, task.layout.places
    plain, typed = shelf.mapped(partition.name), values_in(shelf.mapped(f"{partition.name}-typed"))
    values = [
        typed[str(i)].astype(field.dtype, copy=False)
        if i in rewritten
        else plain[str(places[field.name])]
        for i, field in enumerate(rules.fields)
    ]
    return Typed.of(rules, values), typed[SIDES], in_part(partition.part, plain[LINES])


def _for_storing(values: NDArray[Any]) -> NDArray[Any]:
    return narrowed(values) if values.dtype.kind == "i" else values


def _classes(rules: Rules) -> int:
    target = rules.signature.target
    return len(target.levels) if isinstance(target, CategoryField) else 0


def _is_as_stored(column: Column, task: Task) -> bool:
    cells: Cells = column.cells
    is_text = task.layout.places[column.name] in task.partition.texts
    return not is_text and isinstance(cells, NumberCells) and column.values is cells.values


def _usable(rules: Rules, columns: list[Column], time: Column | None) -> tuple[Ints, Dropped]:
    count, dropped = len(rules.signature.features), Dropped()
    target = columns[count]
    features = [x for x in columns[:count] if x.name != rules.signature.exposure]
    has_target = target.values != BLANK if _classes(rules) else ~target.missing
    gaps = features if rules.drops_gaps else []
    rows = usable_rows(target.name, has_target, time if rules.needs_time else None, gaps, dropped)
    if rules.signature.weight:
        rows = with_weight(columns[-1], rows, dropped)
    return rows, dropped


def _surprises(columns: list[Column], usable: Ints) -> dict[str, dict[str, int]]:
    found: dict[str, dict[str, int]] = {}
    for column in columns:
        rows = column.reading.bad_rows
        if getattr(column.field, "required", None):
            rows = np.intersect1d(rows, usable)
        if not len(rows := rows[:1]) and isinstance(column.field, CategoryField):
            rows = usable[column.values[usable] == UNSEEN]
            rows = rows[np.unique(column.cells.identities[rows], return_index=True)[1]]
        if len(rows):
            found[column.name] = {
                str(column.cells[x]): x for x in rows[: MOST_NEW_LEVELS + 1].tolist()
            }
    return found


def _times(time: Column) -> Floats:
    if not len(known := np.flatnonzero(~time.missing)):
        return np.full(len(time.values), np.finfo(float).min)
    return np.asarray(np.interp(np.arange(len(time.values)), known, time.values[known]))


def _sides(rules: Rules, usable: Ints, keys: Ints, times: Floats | None, was_held: Mask) -> Ints:
    if times is not None:
        is_held = times >= rules.first_held_time
    else:
        is_held = lots(keys, rules.random_state + _SPLIT) < rules.test_size
        is_held[: len(was_held)] = was_held
        for key, is_out in rules.large_groups.items():
            is_held[keys == key] = is_out
    sides = np.full(len(keys), DROPPED, np.int8)
    sides[usable] = np.where(is_held[usable], TEST, TRAIN)
    return sides


def _sampled(rules: Rules, sides: Ints, is_by_lot: Mask, target: Truth) -> Ints:
    """With a spare row of each rare class, since the sample must have them all."""
    is_drawn = is_by_lot & (sides != DROPPED)
    for side in (TRAIN, TEST) if rules.outlines_test else (TRAIN,):
        rows = np.flatnonzero((sides == side) & np.isin(target, rules.rare_classes))
        for label in np.unique(target[rows]):
            is_drawn[rows[target[rows] == label][0]] = True
    return np.flatnonzero(is_drawn)


def _outline(rules: Rules, typed: Typed, rows: Ints, with_profiles: bool) -> Outline:
    weights = of_rows(typed.weights, rows)
    outline = Outline.of(
        typed.target[rows], weights, of_rows(typed.exposures, rows), _classes(rules)
    )
    profiled = (x for x in typed.features if with_profiles and x.type != "text")
    profiles = {
        x.name: condensed(x.field, profile_of(x, rows, weights), rules.middles.get(x.name))
        for x in profiled
    }
    return replace(outline, profiles=profiles)
