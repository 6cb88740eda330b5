"""95% intervals on a regression's scores, by the studentised bootstrap.

Squared errors are skewed, so an interval of so many standard errors each way would be too low.
"""

from functools import lru_cache

import numpy as np

from app.evaluation.uncertainty import standard_error, t_over_z
from app.model.arrays import Floats, Ints
from app.model.weights import are_repeats, mean

_MOST_BUNDLES = 400
_FEWEST_BUNDLES = 5
_RESAMPLES = 1000
_MOST_REPEATED_ROWS = 10**6


def ratio_interval(
    tops: Floats, bottoms: Floats, groups: Ints | None, weights: Floats | None = None
) -> tuple[float, float] | None:
    """For the mean of `tops` over that of `bottoms`. Neither is ever negative."""
    if weights is not None and are_repeats(weights) and weights.sum() <= _MOST_REPEATED_ROWS:
        rows = np.repeat(np.arange(len(tops)), weights.astype(np.intp))
        return ratio_interval(tops[rows], bottoms[rows], None if groups is None else groups[rows])
    units = np.arange(len(tops)) if groups is None else np.unique(groups, return_inverse=True)[1]
    if units.max() + 1 < _FEWEST_BUNDLES or not (bottom := mean(bottoms, weights)):
        return None
    if not (top := mean(tops, weights)):
        return 0.0, 0.0
    tops, bottoms = tops / top, bottoms / bottom  # so the ratio is 1, and squares can't overflow
    total = len(tops) if weights is None else weights.sum()
    error = standard_error((tops - bottoms) / total, groups, weights)
    by_row = (x if weights is None else x * weights for x in (tops, bottoms))
    bundles = np.array([np.bincount(units % _MOST_BUNDLES, x) for x in by_row])
    above, below = bundles.take(_resamples(bundles.shape[1]), axis=1)
    with np.errstate(all="ignore"):
        ratios = above.sum(axis=1) / (totals := below.sum(axis=1))
        above -= np.multiply(below, ratios[:, None], out=below)
        errors = np.sqrt(np.einsum("ij,ij->i", above, above)) / totals
        distances = np.nan_to_num((ratios - 1) / errors, posinf=0, neginf=0)
    # Where a few rows make most of the spread, larger ones may well have been missed.
    squares = (bundles[0] - bundles[1]) ** 2
    widening = t_over_z(2 * squares.sum() ** 2 / (squares @ squares)) if squares.any() else 1
    reach = error * np.quantile(distances, [0.975, 0.025]) * [1, widening]
    low, high = (1 - reach) * top / bottom
    return max(float(low), 0), float(high)


@lru_cache(maxsize=1)
def _resamples(count: int) -> Ints:
    return np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))
