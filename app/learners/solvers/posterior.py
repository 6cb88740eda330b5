"""The inverse of an additive fit's Hessian, as far as its steps and its penalties need it."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dtrsv

from app.model.arrays import Floats, Ints


@dataclass(frozen=True)
class Posterior:
    joint: Ints
    """The parameters that have a covariance. The others have only a variance."""
    factors: list[Floats]
    """For each output, the lower Cholesky factor of their Hessian."""
    variances: Floats
    """[parameter, output], were each alone."""

    def solve(self, flat: Floats) -> Floats:
        slopes = flat.reshape(self.variances.shape)
        steps: Floats = slopes * self.variances
        for output, lower in enumerate(self.factors):
            halfway = dtrsv(lower.T, slopes[self.joint, output], trans=1)
            steps[self.joint, output] = dtrsv(lower.T, halfway)
        return steps.ravel()

    def spreads(self, blocks: list[slice]) -> tuple[list[Floats], Floats]:
        """Summed over the outputs: the covariance of each block of `joint`, and every variance."""
        roots = [_inverse_of_triangle(lower.copy()) for lower in self.factors]
        variances = self.variances.sum(axis=1)
        variances[self.joint] = sum(np.einsum("ij,ij->j", root, root) for root in roots)
        below = (np.vstack([root[own.start :, own] for root in roots]) for own in blocks)
        return [columns.T @ columns for columns in below], variances


def _inverse_of_triangle(lower: Floats) -> Floats:
    """In place. SciPy's would keep the other folds' threads waiting."""
    if (half := len(lower) // 2) < 24:
        lower[:] = np.tril(np.linalg.inv(lower))
        return lower
    first, second = (_inverse_of_triangle(x) for x in (lower[:half, :half], lower[half:, half:]))
    lower[half:, :half] = -second @ (lower[half:, :half] @ first)
    return lower
