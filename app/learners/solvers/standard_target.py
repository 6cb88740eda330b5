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


def standard_target(data: TrainingSet, family: Family) -> StandardTarget:
    values, offset = data.target, data.matrix.offset
    weights = np.ones(len(values)) if data.row_weights is None else data.row_weights
    shift, scale = 0.0, 1.0
    if family.power is not None:
        if offset is not None:  # the deviance of the rate, weighted so, is that of the amount
            values, weights = values / np.exp(offset), weights * np.exp((2 - family.power) * offset)
        shift = float(family.best_constant(values, weights)[0])
        values = values / np.exp(shift)
    elif not family.has_classes:
        shift = float(family.best_constant(values, weights)[0])
        scale = variance(values, weights) ** 0.5 or 1.0
        values = (values - shift) / scale
    return StandardTarget(values, weights / weights.mean(), shift, scale)
