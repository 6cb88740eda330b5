"""Each feature's share of a row's score."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.model.arrays import Floats, Matrix, Part
from app.model.scorers.base import Scorer

_BLOCK_CELLS = 2**19


class Explanation(NamedTuple):
    """Of the prediction, the positive class's log-odds, or the likeliest class's logit."""

    shares: Floats
    """[row, feature]"""
    baseline: Floats
    """For each row, the score of an average training row."""

    def scaled_to(self, totals: Floats) -> "Explanation":
        """Where a bound cut a row's score short, all of its shares shrink alike."""
        found, wanted = self.shares.sum(axis=1), totals - self.baseline
        is_cut = ~np.isclose(found, wanted, rtol=1e-12, atol=1e-12 * abs(self.baseline))
        factors = np.divide(wanted, found, np.ones(len(found)), where=is_cut & (found != 0))
        return Explanation(self.shares * factors[:, None], self.baseline)


def explanation(
    scorer: Scorer, matrix: Matrix, parts: Sequence[Part], means: Floats, outputs: Floats
) -> Explanation:
    chosen = outputs.argmax(axis=1) if scorer.output_count > 1 else np.zeros(len(matrix), np.intp)
    found = Explanation(np.empty((len(matrix), len(parts))), np.empty(len(matrix)))
    step = _BLOCK_CELLS // (len(parts) * scorer.output_count + scorer.row_cost // 100) + 1
    for start in range(0, len(matrix), step):
        own = chosen[rows := slice(start, start + step)]
        baseline, shares = scorer.shares(matrix[rows], parts, means)
        each = np.arange(len(own))
        found.shares[rows] = np.array([share[each, own] for share in shares]).T
        found.baseline[rows] = baseline[own]
    return found
