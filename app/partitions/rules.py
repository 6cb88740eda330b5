"""What a sample's plan says about every other row."""

import math
from dataclasses import dataclass

import numpy as np

from app.errors import Invalid
from app.evaluation.seen import NO_GROUP, group_prints
from app.model.arrays import Floats, Ints, Mask
from app.model.fields import Cells, Field
from app.model.signature import Signature
from app.partitions.table import RUN, LargeTable
from app.training.plan import Plan
from app.training.splits import latest_rows

MOST_PRINTS = 1_000_000
_ROWS_OF_A_COMMON_CLASS = 100
_SHARE_OF_A_LARGE_GROUP = 0.01


@dataclass(frozen=True)
class Rules:
    """A plan, without its rows."""

    signature: Signature
    drops_gaps: bool
    test_size: float
    random_state: int
    time: Field | None
    needs_time: bool
    """Else a row without one takes it from its neighbours."""
    first_held_time: float
    large_groups: dict[int, bool]
    """Whether each is held out. A hash could put most of the rows on the wrong side."""
    middles: dict[str, tuple[float, float]]
    """Between which each number's median lies."""
    outlines_test: bool
    sampled_share: float
    rare_classes: list[int]
    prints_below: int

    @property
    def fields(self) -> list[Field]:
        """The features, the target, and any weight."""
        signature = self.signature
        return [*signature.features, signature.target, *filter(None, [signature.weight])]


def rules_of(plan: Plan, table: LargeTable, is_by_lot: Mask) -> Rules:
    spec, classes = plan.spec, plan.target.classes or ()
    if plan.group and plan.time:
        detail = "A table that doesn't fit in memory can be split by group_by or by split_by"
        raise Invalid("table_too_large", f"{detail}, but not by both. Remove one.")
    usable = np.sort(np.concatenate([plan.split.train, plan.split.test]))
    drawn = usable[is_by_lot[usable]] if is_by_lot[usable].sum() > 2 * RUN else usable
    train, first_held_time = drawn, math.inf
    if plan.times is not None and spec.test_size and np.ptp(plan.times[drawn]):
        split = latest_rows(drawn, plan.times[drawn], math.ceil(spec.test_size * len(drawn)))
        train, first_held_time = split.train, float(plan.times[split.test].min())
    sides = (train, drawn) if spec.refit else (train,)
    in_sample = np.bincount(plan.target.values[train], minlength=len(classes)) if classes else ()
    wanted = table.budget.working_rows(table.row_bytes, spec.compares)
    return Rules(
        signature=plan.signature,
        drops_gaps=spec.missing == "drop",
        test_size=spec.test_size,
        random_state=spec.random_state,
        time=plan.time.field if plan.time else None,
        needs_time=bool(spec.split_by),
        first_held_time=first_held_time,
        large_groups=_large_groups(plan, drawn),
        middles={
            x.name: _middle(x.values, plan.weights, sides) for x in plan.features if x.is_numeric
        },
        outlines_test=spec.refit,
        sampled_share=wanted * table.share / len(drawn),
        rare_classes=[i for i, rows in enumerate(in_sample) if rows < _ROWS_OF_A_COMMON_CLASS],
        prints_below=min(2**64 * MOST_PRINTS // table.rows, 2**64 - 1),
    )


def group_keys(field: Field, cells: Cells, numbers: Ints) -> Ints:
    """A row without a group is one by itself, under its number. A double holds any key."""
    prints = group_prints(field, cells)
    return np.where(prints == NO_GROUP, numbers, prints >> np.uint64(11)).astype(np.int64)


def _large_groups(plan: Plan, drawn: Ints) -> dict[int, bool]:
    if not plan.group:
        return {}
    keys = group_keys(plan.group.field, plan.group.cells, np.arange(len(plan.places)))
    distinct, rows = np.unique(keys[drawn], return_counts=True)
    large = distinct[rows > max(_SHARE_OF_A_LARGE_GROUP * len(drawn), 5 * RUN)]
    return dict(zip(large.tolist(), np.isin(large, keys[plan.split.test]).tolist(), strict=True))


def _middle(values: Floats, weights: Floats | None, sides: tuple[Ints, ...]) -> tuple[float, float]:
    """Five standard errors either side of each side's median, were a run's rows all alike."""
    ends = []
    for rows in sides:
        rows = rows[~np.isnan(values[rows])]
        own = np.ones(len(rows)) if weights is None else weights[rows]
        if (
            not len(rows)
            or (reach := 2.5 * RUN**0.5 * float(np.linalg.norm(own) / own.sum())) >= 0.5
        ):
            return -np.inf, np.inf
        shares, given = (0.5 - reach, 0.5 + reach), None if weights is None else own
        ends += np.quantile(values[rows], shares, method="inverted_cdf", weights=given).tolist()
    return min(ends), max(ends)
