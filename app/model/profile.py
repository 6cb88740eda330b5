"""What is known of a column's values: enough to fit its terms. Profiles of parts can be merged."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from app.model.arrays import Floats, Ints, Texts, Truth
from app.model.fields import UNSEEN
from app.model.weights import are_repeats, mean, of_rows
from app.model.words import words_of

_MOST_VALUES, _BINS = 50_000, 8192


@dataclass(frozen=True)
class NumberProfile:
    present: tuple[Floats, ...] = ()
    """The values themselves, in parts, so that quantiles are exact."""
    weights: tuple[Floats, ...] = ()
    """Of the values, if the rows have any. Every figure is then as if rows were repeated."""
    count: float = 0
    missing: float = 0
    mean: float = 0.0
    squares: float = 0.0
    """The sum of squared distances from the mean."""
    low: float = math.inf
    high: float = -math.inf

    def update(self, values: Floats, weights: Floats | None = None) -> Self:
        """With these values too. NaN is missing."""
        present = values
        missing: float = 0
        if np.isnan(low := values.min(initial=math.inf)):
            gaps = np.isnan(values)
            missing = int(np.count_nonzero(gaps)) if weights is None else float(weights[gaps].sum())
            present, weights = values[~gaps], of_rows(weights, ~gaps)
            low = present.min(initial=math.inf)
        if not len(present):
            return self.merge(NumberProfile(missing=missing))
        count = len(present) if weights is None else float(weights.sum())
        middle = mean(present, weights)
        distances = present - middle
        block = NumberProfile(
            present=(present,),
            weights=() if weights is None else (weights,),
            count=count,
            missing=missing,
            mean=middle,
            squares=mean(np.square(distances, out=distances), weights) * count,
            low=float(low),
            high=float(present.max()),
        )
        return self.merge(block)

    def filled(self, fill: float) -> Self:
        """With `fill` in place of each missing value."""
        whole = replace(self, missing=0)
        if self.missing and (self.weights or not self.count):
            return whole.update(np.array([fill]), np.array([self.missing], float))
        return whole.update(np.full(int(self.missing), fill))

    def merge(self, other: "NumberProfile") -> Self:
        count = self.count + other.count
        gap, share = other.mean - self.mean, other.count / (count or 1)
        return type(self)(
            present=self.present + other.present,
            weights=self.weights + other.weights,
            count=count,
            missing=self.missing + other.missing,
            mean=self.mean + gap * share,
            squares=self.squares + other.squares + gap**2 * self.count * share,
            low=min(self.low, other.low),
            high=max(self.high, other.high),
        )

    def clipped(self, low: float, high: float) -> Self:
        """With the same median, if that lies between these, and few other values."""
        if not self.present:
            return self
        values = self.present[0] if len(self.present) == 1 else np.concatenate(self.present)
        is_above_low, weights = low < values, self._weights
        inside = np.flatnonzero(is_above_low & (values < high))
        if weights is None:
            higher = np.count_nonzero(is_above_low)
            weights = np.append(np.ones(len(inside)), (len(values) - higher, higher - len(inside)))
        else:
            ends = weights @ ~is_above_low, weights @ (is_above_low & (values >= high))
            weights = np.append(weights[inside], ends)
        values = np.append(values[inside], (low, high))
        return replace(self, present=(values[weights > 0],), weights=(weights[weights > 0],))

    @property
    def is_bulky(self) -> bool:
        return sum(map(len, self.present)) > _MOST_VALUES

    def binned(self) -> Self:
        """Of a clipped profile. Values that lie very close become the lowest of them."""
        weights = np.concatenate(self.weights)
        values, weights = np.concatenate(self.present)[weights > 0], weights[weights > 0]
        bins = ((values - values.min()) / (np.ptp(values) or 1) * _BINS).astype(np.intp)
        np.minimum.at(lows := np.full(_BINS + 1, np.inf), bins, values)
        sums = np.bincount(bins, weights, len(lows)).astype(float)
        return replace(self, present=(lows[sums > 0],), weights=(sums[sums > 0],))

    def showing(self, values: Floats) -> Self:
        """Of a clipped profile. These are among its values, but weigh nothing."""
        if not len(values):
            return self
        return replace(self, present=(*self.present, values), weights=(*self.weights, 0 * values))

    @property
    def _weights(self) -> Floats | None:
        return np.concatenate(self.weights) if self.weights else None

    @property
    def std(self) -> float:
        return math.sqrt(self.squares / self.count)

    @property
    def is_constant(self) -> bool:
        """Rounding noise, as between 0.3 and 0.1 + 0.2, is no variance."""
        return self.high - self.low <= 8 * math.ulp(max(-self.low, self.high))

    @cached_property
    def median(self) -> float:
        """By one selection, where `np.median` makes three. 0 if there are no values."""
        if not self.count:
            return 0.0
        values = np.concatenate(self.present)
        if self.weights:
            order = values.argsort()
            reached = np.cumsum(np.concatenate(self.weights)[order])
            either_side = reached[-1] / 2 * np.array([1 - 1e-12, 1 + 1e-12])
            return float((values[order[np.searchsorted(reached, either_side)]] / 2).sum())
        middle = len(values) // 2
        values.partition(middle)
        if len(values) % 2:
            return float(values[middle])
        return float(values[middle] / 2 + values[:middle].max() / 2)


@dataclass(frozen=True)
class LevelProfile:
    counts: Truth
    """Of each of the field's levels, and last of blanks. Sums of weights, if the rows have any."""

    @classmethod
    def empty(cls, levels: int) -> Self:
        return cls(np.zeros(levels + 1, np.int64))

    def update(self, codes: Ints, weights: Floats | None = None) -> Self:
        """An unseen level isn't counted."""
        blank_first = np.bincount(codes - UNSEEN, weights, len(self.counts) + 1)[1:]
        return self.merge(LevelProfile(np.roll(blank_first, -1)))

    def merge(self, other: "LevelProfile") -> Self:
        return type(self)(self.counts + other.counts)


@dataclass(frozen=True)
class TextProfile:
    count: float = 0
    counts: dict[str, float] = field(default_factory=dict)
    """Of the rows that have each word, by weight."""
    rows: dict[str, float] = field(default_factory=dict)
    """The same, but a row counts once unless the weights are repeats."""

    def update(self, texts: Texts, weights: Floats | None = None) -> Self:
        rows: Counter[str] = Counter()
        counts: dict[str, float] = {}
        for row, text in enumerate(texts):
            rows.update(words := set(words_of(text)))
            if weights is not None:
                for word in words:
                    counts[word] = counts.get(word, 0) + float(weights[row])
        if weights is None:
            return self.merge(TextProfile(len(texts), dict(rows), dict(rows)))
        seen_in = counts if are_repeats(weights) else dict[str, float](rows)
        return self.merge(TextProfile(float(weights.sum()), counts, seen_in))

    def merge(self, other: "TextProfile") -> Self:
        counts, rows = _added(self.counts, other.counts), _added(self.rows, other.rows)
        return type(self)(self.count + other.count, counts, rows)


def _added(some: dict[str, float], more: dict[str, float]) -> dict[str, float]:
    return some | {word: some.get(word, 0) + count for word, count in more.items()}


Profile = NumberProfile | LevelProfile | TextProfile
