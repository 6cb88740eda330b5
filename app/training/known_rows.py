"""What a report keeps to tell its rows by: hashes, and never values."""

import numpy as np

from app.evaluation.seen import (
    COARSE,
    NO_GROUP,
    as_numbers,
    chance_of_a_match,
    fingerprints,
    group_prints,
)
from app.model.arrays import distinct
from app.results.reports import HeldOut, KnownRows
from app.training.plan import Plan


def known_rows(plan: Plan) -> KnownRows:
    if plan.whole:
        return plan.whole.known
    rows, target = plan.learned_rows, plan.target
    columns = [as_numbers(column.field, column.values) for column in plan.features]
    columns.append(as_numbers(target.field, target.values))
    prints = fingerprints(columns)
    learned, held = np.zeros((2, len(prints)), bool)
    learned[rows] = held[plan.split.test] = True
    (seen := prints[learned]).sort()
    groups = group_prints(plan.group.field, plan.group.cells)[held] if plan.group else prints[:0]
    held_out = HeldOut(
        rows=len(held),
        bits=np.packbits(held),
        prints=np.sort(prints[held]),
        groups=distinct(groups[groups != NO_GROUP]),
    )
    is_coarse = chance_of_a_match(columns, rows, seen) >= COARSE
    return KnownRows(seen=seen, is_coarse=is_coarse, held_out=held_out)
