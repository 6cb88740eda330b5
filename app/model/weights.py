"""What row weights mean. `None` stands for a weight of 1 in every row."""

import numpy as np

from app.model.arrays import Floats, Ints, Mask, Truth, fractions


def are_repeats(weights: Floats | None) -> bool:
    """Whole numbers count as repeated rows. Others only say how much each row matters."""
    return weights is None or not fractions(weights).any()


def of_rows(values: Floats | None, rows: Ints | Mask | slice) -> Floats | None:
    return None if values is None else values[rows]


def mean(values: Truth, weights: Floats | None) -> float:
    if weights is None:
        return float(values.sum() / values.size)  # `np.mean` takes three times as long to start
    return float(np.average(values, weights=weights))


def variance(values: Truth, weights: Floats | None) -> float:
    return mean((values - mean(values, weights)) ** 2, weights)


def as_count(total: float) -> int | float:
    """A sum of weights, as a reply shows it."""
    return int(total) if total % 1 == 0 and total < 2**53 else float(total)
