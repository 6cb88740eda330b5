"""Plans a fit on a large table: as ever, on a sample, and then checked against every row."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.errors import Finding, Invalid, counted, finding, quoted
from app.evaluation.seen import COARSE, Prints, as_numbers, chance_of_a_match, held_out_mask
from app.features.fitting import condensed
from app.model.arrays import Mask
from app.partitions.passes import Partitioned
from app.partitions.rules import MOST_PRINTS, Rules, rules_of
from app.partitions.settling import (
    BY_LOT,
    GROUPS,
    MOST_NEW_LEVELS,
    POSITIONS,
    SIDES,
    TEST,
    TIMES,
    TRAIN,
    Settled,
    Task,
    Typed,
    settle,
)
from app.partitions.shelf import values_in
from app.partitions.table import LargeTable, Layout
from app.results.metrics import RowCounts, SplitKind
from app.results.reports import HeldOut, KnownRows
from app.tables.table import Table
from app.training.kept_split import Earlier
from app.training.outline import Outline
from app.training.plan import Plan
from app.training.previous import Previous
from app.training.progress import Progress
from app.training.splits import Split
from app.training.target import positive_place
from app.training.usable import Dropped

_MOST_ROUNDS = 5
_NO_ROWS: Mask = np.empty(0, bool)


def plan_large(
    table: LargeTable,
    plan_of: Callable[[Table], Plan],
    previous: Previous,
    earlier: Earlier | None,
    progress: Progress,
) -> Plan:
    """A row that the sample didn't foresee joins it, so it has the effect that it has in memory."""
    as_text = frozenset[str]()
    for _ in range(_MOST_ROUNDS):
        sample, layouts, is_by_lot = table.sample()
        if lost := table.lost_spellings(sample) - as_text:
            as_text |= lost
            table = table.surveyed(table.data, table.shelf, table.budget, table.spread, as_text)
            continue
        plan = plan_of(sample)
        rules, tasks = rules_of(plan, table, is_by_lot), _tasks(table, layouts, plan, earlier)
        advance, found = progress.enter("profiling", 0.2, 0.3), _Findings(rules)
        results = table.spread.map(partial(settle, table.shelf, rules), tasks)
        for done, (task, settled) in enumerate(zip(tasks, results, strict=True), 1):
            found.add(task, settled)
            advance(done / len(tasks))
        if not found.add_witnesses(table):
            plan.findings += _split_afresh(plan, earlier)
            return _on_working_sample(plan, table, rules, tasks, found, previous, progress)
    detail = f"The type of {quoted(next(iter(found.surprises)))} differs from place to place."
    raise Invalid("stray_value", f"{detail} Set it with column_types, or exclude the column.")


def _split_afresh(plan: Plan, earlier: Earlier | None) -> Iterator[Finding]:
    if not (earlier and earlier.card["rows"]["test"] and plan.spec.test_size) or plan.time:
        return
    has_places = earlier.parts and "held_out" in earlier.report
    if not (earlier.card["split"] == "hashed" if plan.group else has_places):
        message = "The table is larger than memory, so it was split afresh, and this version may"
        yield finding("new_split", f"{message} have learned from rows that the last one held out.")


def _tasks(
    table: LargeTable, layouts: list[Layout], plan: Plan, earlier: Earlier | None
) -> list[Task]:
    """A group's side follows from its hash, in this version as in an earlier large one."""
    was_held = None
    if earlier and earlier.card["rows"]["test"] and plan.spec.test_size and not plan.group:
        old = sum(x.rows for x in table.partitions if x.part < earlier.parts)
        was_held = held_out_mask(earlier.report, old)
    held = _NO_ROWS if was_held is None else was_held
    return [Task(x, layouts[x.part], held[x.start : x.start + x.rows]) for x in table.partitions]


@dataclass
class _Findings:
    """Adds the partitions' results up as they come."""

    rules: Rules
    surprises: dict[str, dict[str, tuple[str, int]]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    dropped: Dropped = field(default_factory=Dropped)
    outlines: dict[int, Outline] = field(default_factory=dict)
    each: list[Settled] = field(default_factory=list)
    """Without their bulk."""

    def add(self, task: Task, settled: Settled) -> None:
        for name, cells in settled.surprises.items():
            if len(known := self.surprises[name]) <= MOST_NEW_LEVELS:
                known.update(
                    {x: (task.partition.name, row) for x, row in cells.items() if x not in known}
                )
        self.dropped += settled.dropped
        for side, outline in settled.outlines.items():
            self.outlines[side] = (
                self._condensed(self.outlines[side] + outline) if side in self.outlines else outline
            )
        bare = {side: replace(x, profiles={}) for side, x in settled.outlines.items()}
        self.each.append(replace(settled, surprises={}, outlines=bare))

    def _condensed(self, outline: Outline) -> Outline:
        fields = {field.name: field for field in self.rules.signature.features}
        profiles = {k: condensed(fields[k], x, None) for k, x in outline.profiles.items()}
        return replace(outline, profiles=profiles)

    def add_witnesses(self, table: LargeTable) -> bool:
        """Whether there are any."""
        places = [
            place
            for name, cells in self.surprises.items()
            if len(cells) <= MOST_NEW_LEVELS or name == self.rules.signature.target.name
            for place in cells.values()
        ]
        for partition, row in places:
            table.witnesses[partition].add(row)
        return bool(places)


def _working_sample(table: LargeTable, rules: Rules) -> dict[str, NDArray[Any]]:
    """A spare row stays only as the first of its class on its side, so no class is inflated."""
    parts = [values_in(table.shelf.read(f"{x.name}-sample")) for x in table.partitions]
    columns = {key: np.concatenate([part.pop(key) for part in parts]) for key in list(parts[0])}
    if (is_kept := columns[BY_LOT].copy()).all():
        return columns
    kinds = columns[str(len(rules.signature.features))] * 3 + columns[SIDES]
    absent = np.flatnonzero(~np.isin(kinds, kinds[is_kept]))
    is_kept[absent[np.unique(kinds[absent], return_index=True)[1]]] = True
    return {key: columns.pop(key)[is_kept] for key in list(columns)}


def _on_working_sample(
    plan: Plan,
    table: LargeTable,
    rules: Rules,
    tasks: list[Task],
    found: _Findings,
    previous: Previous,
    progress: Progress,
) -> Plan:
    columns = _working_sample(table, rules)
    typed = Typed.of(rules, [columns[str(i)] for i in range(len(rules.fields))])
    train, test = (found.outlines[side] for side in (TRAIN, TEST))
    sides = [np.flatnonzero(columns[SIDES] == side) for side in (TRAIN, TEST)]
    if len(sides[0]) < 2 or (plan.spec.test_size and not len(sides[1])):
        detail = (
            "The split leaves too few rows on one side. Change group_by, split_by or test_size."
        )
        raise Invalid("too_few_rows", detail)
    kind: SplitKind = "none" if not test.rows else "latest" if rules.time else "hashed"
    target = replace(plan.target, values=typed.target)
    if target.positive is not None:
        target = replace(
            target,
            positive=positive_place(
                target, train.sums + test.sums, plan.spec, previous.positive_class
            ),
        )
    of_sample = {*Dropped.CODES, "small_class"}
    findings = [each for each in plan.findings if each["code"] not in of_sample]
    findings += found.dropped.findings()
    if plan.spec.folds:
        message = (
            f"The table is larger than memory, so the folds are of {counted(len(sides[0]), 'row')}."
        )
        findings.append(finding("sampled", message))
    counts = RowCounts(
        train=train.rows, test=test.rows, dropped=table.rows - train.rows - test.rows
    )
    whole = Partitioned(
        shelf=table.shelf,
        rules=rules,
        spread=table.spread,
        items=[(task, x.rewritten) for task, x in zip(tasks, found.each, strict=True)],
        sizes=[{side: x.rows for side, x in each.outlines.items()} for each in found.each],
        outlines=found.outlines,
        counts=counts,
        known=_known_rows(rules, typed, table, found.each),
        progress=progress,
    )
    return replace(
        plan,
        features=typed.features,
        target=target,
        split=Split(sides[0], sides[1], kind),
        groups=np.unique(columns[GROUPS], return_inverse=True)[1] if GROUPS in columns else None,
        times=columns.get(TIMES),
        group=None,
        time=None,
        weights=typed.weights,
        places=replace(plan.places, positions=columns[POSITIONS]),
        unused=[],
        findings=findings,
        whole=whole,
    )


def _known_rows(
    rules: Rules, sample: Typed, table: LargeTable, settled: list[Settled]
) -> KnownRows:
    def prints(*sides: int) -> Prints:
        return np.sort(np.concatenate([each.prints[side] for each in settled for side in sides]))

    seen = prints(TRAIN, TEST) if rules.outlines_test else prints(TRAIN)
    columns = [as_numbers(column.field, column.values) for column in sample.features]
    columns.append(as_numbers(rules.signature.target, sample.target))
    chance = chance_of_a_match(columns, np.arange(len(sample.target)), seen)
    held = HeldOut(
        rows=table.rows, bits=_end_to_end(table, settled), prints=prints(TEST), groups=seen[:0]
    )
    known = KnownRows(
        seen=seen, is_coarse=chance * 2**64 >= COARSE * rules.prints_below, held_out=held
    )
    if table.rows > MOST_PRINTS:
        known["seen_below"] = rules.prints_below
    return known


def _end_to_end(table: LargeTable, settled: list[Settled]) -> np.ndarray:
    """The partitions' bits, which needn't end on whole bytes."""
    bits = np.zeros(table.rows // 8 + 2, np.uint8)
    for partition, each in zip(table.partitions, settled, strict=True):
        byte, shift = divmod(partition.start, 8)
        own = np.packbits(np.pad(np.unpackbits(each.held, count=partition.rows), (shift, 0)))
        bits[byte : byte + len(own)] |= own
    return bits
