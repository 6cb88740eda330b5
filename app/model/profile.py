"""What is known of a column's values: enough to fit its terms. Profiles of parts can be merged."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from app.model.arrays import Floats, Ints
from app.model.fields import BLANK


@dataclass(frozen=True)
class NumberProfile:
    present: tuple[Floats, ...] = ()
    """The values themselves, in parts, so that quantiles are exact."""
    count: int = 0
    missing: int = 0
    mean: float = 0.0
    squares: float = 0.0
    """The sum of squared distances from the mean."""
    low: float = math.inf
    high: float = -math.inf

    def update(self, values: Floats) -> Self:
        """With these values too. NaN is missing."""
        gaps = np.isnan(values)
        missing = int(np.count_nonzero(gaps))
        present = values[~gaps] if missing else values
        if not len(present):
            return self.merge(NumberProfile(missing=missing))
        block = NumberProfile(
            present=(present,),
            count=len(present),
            missing=missing,
            mean=float(present.mean()),
            squares=float(present.var()) * len(present),
            low=float(present.min()),
            high=float(present.max()),
        )
        return self.merge(block)

    def merge(self, other: "NumberProfile") -> Self:
        count = self.count + other.count
        gap, share = other.mean - self.mean, other.count / max(count, 1)
        return type(self)(
            present=self.present + other.present,
            count=count,
            missing=self.missing + other.missing,
            mean=self.mean + gap * share,
            squares=self.squares + other.squares + gap**2 * self.count * share,
            low=min(self.low, other.low),
            high=max(self.high, other.high),
        )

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
        middle, values = self.count // 2, np.concatenate(self.present)
        values.partition(middle)
        if self.count % 2:
            return float(values[middle])
        return float(values[middle] / 2 + values[:middle].max() / 2)


@dataclass(frozen=True)
class LevelProfile:
    counts: Ints
    """Of each of the field's levels, and last of blanks."""

    @classmethod
    def empty(cls, levels: int) -> Self:
        return cls(np.zeros(levels + 1, np.int64))

    def update(self, codes: Ints) -> Self:
        blank_first = np.bincount(codes - BLANK, minlength=len(self.counts))
        return self.merge(LevelProfile(np.roll(blank_first, -1)))

    def merge(self, other: "LevelProfile") -> Self:
        return type(self)(self.counts + other.counts)


Profile = NumberProfile | LevelProfile
