"""A target in units near 1, so that one penalty and one tolerance suit every table."""

from typing import NamedTuple

import numpy as np

from app.learners.base import TrainingSet
from app.model.arrays import Floats, Truth
from app.model.families import Family
from app.model.weights import variance


class StandardTarget(NamedTuple):
    """The scores that fit `values`, times `scale`, plus `shift`, fit the target itself."""

    values: Truth
    weights: Floats
    """Their mean is 1. An exposure is in them, and in `values`, which are for one unit of it."""
    shift: float
    scale: float
    mean_weight: float

    def units(self) -> "StandardTarget":
        """Without the rows."""
        return self._replace(values=self.values[:0].copy(), weights=self.weights[:0].copy())


def standard_target(
    data: TrainingSet, family: Family, like: StandardTarget | None = None
) -> StandardTarget:
    """In the units of `like`, if it is given."""
    values, offset = data.target, data.matrix.offset
    weights = np.ones(len(values)) if data.row_weights is None else data.row_weights
    if family.power is not None and offset is not None:
        # The deviance of the rate, weighted so, is that of the amount.
        values, weights = values / np.exp(offset), weights * np.exp((2 - family.power) * offset)
    shift, scale, unit = like[2:] if like else _units(values, weights, family)
    if family.power is not None:
        values = values / np.exp(shift)
    elif not family.has_classes:
        values = (values - shift) / scale
    return StandardTarget(values, weights / unit, shift, scale, unit)


def _units(values: Truth, weights: Floats, family: Family) -> tuple[float, float, float]:
    shift = 0.0 if family.has_classes else float(family.best_constant(values, weights)[0])
    scale = variance(values, weights) ** 0.5 if family.is_rescalable else 1.0
    return shift, scale or 1.0, float(weights.mean())
