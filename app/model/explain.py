"""Each feature's share of a row's score."""

from typing import NamedTuple

import numpy as np

from app.model.arrays import Floats, Matrix
from app.model.scorers.base import Explainer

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
        is_cut = abs(found - wanted) > 1e-12 * (abs(wanted) + abs(self.baseline))
        if not np.count_nonzero(is_cut):
            return self
        factors = np.divide(wanted, found, np.ones(len(found)), where=is_cut & (found != 0))
        return Explanation(self.shares * factors[:, None], self.baseline)


def explanation(explainer: Explainer, matrix: Matrix, outputs: Floats) -> Explanation:
    if len(outputs) > (step := _BLOCK_CELLS // explainer.row_cells + 1):
        blocks = (slice(start, start + step) for start in range(0, len(outputs), step))
        found = [explanation(explainer, matrix[rows], outputs[rows]) for rows in blocks]
        return Explanation._make(map(np.concatenate, zip(*found, strict=True)))
    shares, baseline = explainer.shares(matrix), explainer.baseline
    if len(baseline) == 1:
        return Explanation(shares[:, :, 0], baseline.repeat(len(outputs)))
    chosen = outputs.argmax(axis=1)
    return Explanation(shares[np.arange(len(chosen)), :, chosen], baseline[chosen])
