"""Compares served rows' counts with the training rows'. Every check is of two shares."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from app.errors import NotFound, quoted
from app.model.arrays import Floats, Ints, Mask
from app.model.fields import DateField, Field, TextField
from app.model.model import Model
from app.model.reference import Bins, Levels, Reference, Slots
from app.results.life import ColumnShift, Drift, Shift

_LARGE = 0.1
_LARGE_FOR_A_FAULT = 0.05
"""Of the rows that are missing, unseen or out of range."""
_FALSE_ALARMS = 0.05
"""A bound, shared among all the slots. The true rate is about a tenth of it."""


class _Change(NamedTuple):
    size: float
    has_drifted: bool
    message: str


def reference_of(ref: str, model: Model) -> Reference:
    if model.reference is None:
        detail = f"{ref} is from a release that kept nothing to measure drift against."
        raise NotFound("not_applicable", f"{detail} Retrain it: POST /models/{ref}/retrain.")
    return model.reference


def drift_of(ref: str, model: Model, counts: Ints) -> Drift:
    reference = reference_of(ref, model)
    *by_column, of_score = reference.split(counts)
    bar = math.log(reference.size / _FALSE_ALARMS)
    columns = [
        ColumnShift(**_Check(slots, served, bar, field).shift(), importance=slots.importance)
        for field, slots, served in zip(
            model.signature.features, reference.columns, by_column, strict=True
        )
    ]
    columns.sort(key=lambda column: -column["importance"])
    score = _Check(reference.score, of_score, bar, Field(name="score")).shift()
    drifted = any(each["drifted"] for each in (score, *columns))
    return Drift(model=ref, rows=int(of_score.sum()), drifted=drifted, score=score, columns=columns)


@dataclass
class _Check:
    slots: Slots
    served: Ints
    bar: float
    """The log-likelihood ratio that chance doesn't reach."""
    field: Field

    def shift(self) -> Shift:
        changes = sorted(self._changes(), key=lambda change: -change.size)
        messages = [change.message for change in changes if change.has_drifted]
        distance = changes[0].size if changes else 0.0
        quiet = "No row has been counted."
        if changes:
            quiet = "As in training." if distance < _LARGE else "Too few rows to tell from chance."
        return Shift(
            name=self.slots.name,
            distance=distance,
            drifted=bool(messages),
            message=" ".join(messages) or quiet,
        )

    def _changes(self) -> Iterator[_Change]:
        slots, served = self.slots, self.served
        if not served.sum():
            return
        yield self._of_slots([-1], "are missing", both_ways=True)
        if isinstance(slots, Levels):
            yield self._of_slots([-2], "have a level that training never saw")
            if served[:-1].sum() and slots.trained[:-1].sum():
                yield self._of_levels(slots)
        elif isinstance(slots, Bins):
            yield self._of_slots([0, -2], self._far_outside)
            has_values = served[:-1].sum() and slots.trained[:-1].sum()
            if has_values and not isinstance(self.field, DateField):
                yield self._of_values(slots)

    def _of_slots(self, places: list[int], what: str, both_ways: bool = False) -> _Change:
        now, then, is_clear = self._shares(lambda x: x[places].sum(keepdims=True), slice(None))
        size = float(abs(now - then)[0] if both_ways else max(now[0] - then[0], 0))
        has_drifted = size >= _LARGE_FOR_A_FAULT and bool(is_clear[0])
        return _Change(size, has_drifted, _said(now[0], "rows", what, then[0]))

    def _of_levels(self, slots: Levels) -> _Change:
        """Unseen levels count among the other rare ones."""
        now, then, is_clear = self._shares(lambda x: np.append(x[:-2], x[-2:].sum()))
        gaps = now - then
        clear = max(gaps[is_clear & (gaps > 0)].sum(), -gaps[is_clear & (gaps < 0)].sum())
        most = int(np.argmax(abs(gaps) * (is_clear + 1e-9)))
        what = (
            f"are {quoted(slots.levels[most])}" if most < len(slots.levels) else "are rare or new"
        )
        message = _said(now[most], "values", what, then[most])
        return _Change(float(abs(gaps).sum() / 2), bool(clear >= _LARGE), message)

    def _of_values(self, slots: Bins) -> _Change:
        now, then, is_clear = self._shares(lambda x: x.cumsum()[:-1])
        gaps = abs(now - then)
        most = int(np.argmax(gaps * (is_clear + 1e-9)))
        edge = float(slots.edges[most])
        shown = float(f"{edge:.6g}") if abs(edge) > 1e-300 else 0.0
        value = self._written(shown)
        if now[most] > then[most]:
            what = f"are {'below' if shown > edge else 'at most'} {value}"
            message = _said(now[most], "values", what, then[most])
        else:
            what = f"are {'at least' if shown > edge else 'above'} {value}"
            message = _said(1 - now[most], "values", what, 1 - then[most])
        return _Change(float(gaps.max()), bool(is_clear[most] and gaps[most] >= _LARGE), message)

    @property
    def _far_outside(self) -> str:
        if isinstance(self.field, DateField):
            return "are long before any date that training saw"
        return "are far outside what training saw"

    def _written(self, value: float) -> str:
        if isinstance(self.field, TextField):
            return f"{value:,.0f} characters long"
        written = self.field.written(value)
        return written if isinstance(written, str) else f"{written:,.12g}"

    def _shares(
        self, counted: Callable[[Any], Floats], among: slice = slice(-1)
    ) -> tuple[Floats, Floats, Mask]:
        """Now and in training, and which differ beyond chance. By default, among known values."""
        sides = [counts[among] for counts in (self.served, self.slots.trained)]
        totals = [float(counts.sum()) for counts in sides]
        now, then = (
            (counted(x) / total).clip(0, 1) for x, total in zip(sides, totals, strict=True)
        )
        both = (now * totals[0] + then * totals[1]) / sum(totals)
        evidence = totals[0] * _divergence(now, both) + totals[1] * _divergence(then, both)
        return now, then, evidence * self.slots.worth > self.bar


def _divergence(share: Floats, other: Floats) -> Floats:
    sides = np.array([share, 1 - share]), np.array([other, 1 - other])
    return np.asarray((sides[0] * np.log((sides[0] + 1e-15) / (sides[1] + 1e-15))).sum(axis=0))


def _said(now: float, noun: str, what: str, then: float) -> str:
    return f"{now:.0%} of the {noun} {what}, against {then:.0%} in training."
