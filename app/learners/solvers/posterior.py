"""The inverse of an additive fit's Hessian, as far as its steps and its penalties need it."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dtrtri

from app.model.arrays import Floats, Ints


@dataclass(frozen=True)
class Posterior:
    joint: Ints
    """The parameters that have a covariance. The others have only a variance."""
    factors: list[Floats]
    """For each output, `factor_of` their Hessian."""
    variances: Floats
    """[parameter, output], were each alone."""

    def solve(self, flat: Floats) -> Floats:
        slopes = flat.reshape(self.variances.shape)
        steps: Floats = slopes * self.variances
        for output, lower in enumerate(self.factors):
            halfway = dtrsv(lower, slopes[self.joint, output], lower=1)
            steps[self.joint, output] = dtrsv(lower, halfway, lower=1, trans=1)
        return steps.ravel()

    def spreads(self, blocks: list[slice]) -> tuple[list[Floats], Floats]:
        """Summed over the outputs: the covariance of each block of `joint`, and every variance.

        It inverts the factors where they lie, so nothing can be solved after it.
        """
        roots = [dtrtri(lower, lower=1, overwrite_c=1)[0] for lower in self.factors]
        variances = self.variances.sum(axis=1)
        variances[self.joint] = sum(np.einsum("ij,ij->j", root, root) for root in roots)
        below = (np.vstack([root[own.start :, own] for root in roots]) for own in blocks)
        return [columns.T @ columns for columns in below], variances


def factor_of(hessian: Floats) -> Floats:
    """The lower Cholesky factor, in its place."""
    # Transposed, it is the same matrix in the order that LAPACK takes.
    return np.asarray(cholesky(hessian.T, lower=True, overwrite_a=True, check_finite=False))
