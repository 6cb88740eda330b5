"""Which rows can be trained on, and a count of the others."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from app.errors import Finding, Invalid, counted, finding, quoted
from app.model.arrays import Ints, Mask
from app.tables.columns.column import Column


@dataclass
class Dropped:
    CODES: ClassVar = ("missing_target", "missing_time", "missing_values", "zero_weight")
    by_reason: dict[tuple[str, str], tuple[int, list[str]]] = field(default_factory=dict)
    """A finding's code and words, to the rows and the columns at fault."""

    def add(self, code: str, reason: str, rows: int, columns: list[str]) -> None:
        before, named = self.by_reason.get((code, reason), (0, []))
        self.by_reason[code, reason] = before + rows, list(dict.fromkeys(named + columns))

    def __iadd__(self, other: Self) -> Self:
        for key, found in other.by_reason.items():
            self.add(*key, *found)
        return self

    def findings(self) -> Iterator[Finding]:
        for (code, reason), (rows, columns) in self.by_reason.items():
            yield finding(code, f"Dropped {counted(rows, 'row')} {reason}.", columns)

    def as_refusal(self) -> Invalid:
        *_, last = self.findings()
        return Invalid("too_few_rows", f"{last['message']} That leaves none to train on.")


def usable_rows(
    target: str, has_target: Mask, time: Column | None, needed: list[Column], dropped: Dropped
) -> Ints:
    """`needed` are the features that a row may not lack."""
    usable = np.ones(len(has_target), bool)

    def drop(code: str, reason: str, gaps: dict[str, Mask]) -> None:
        if gaps := {name: gap for name, gap in gaps.items() if (gap & usable).any()}:
            gone = np.logical_or.reduce(list(gaps.values())) & usable
            usable[gone] = False
            dropped.add(code, reason, int(gone.sum()), list(gaps))

    drop("missing_target", f"with no {quoted(target)}", {target: ~has_target})
    if time:
        drop("missing_time", f"with no {quoted(time.name)} to split by", {time.name: time.missing})
    drop(
        "missing_values",
        "with a missing value",
        {x.name: x.missing for x in needed if x.type != "text"},
    )
    return np.flatnonzero(usable)


def with_weight(weight: Column, rows: Ints, dropped: Dropped) -> Ints:
    """One that can't be read stays, to be refused."""
    kept: Ints = rows[weight.values[rows] != 0]
    if gone := len(rows) - len(kept):
        dropped.add("zero_weight", f"whose {quoted(weight.name)} is 0", gone, [weight.name])
    return kept
