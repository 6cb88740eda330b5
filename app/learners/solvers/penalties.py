"""The penalties of an additive model: a ridge on each column's levels or words, and roughness."""

from typing import Any

import numpy as np
from scipy import sparse

from app.learners.solvers.axes import roughness
from app.model.arrays import NO_COLUMN, Floats, Ints, Matrix
from app.model.scorers.basis import Grid, size_of

_MOST_JOINT_LEVELS = 1000
_WIDEST_JOINT_COLUMN = 300
_LEVEL_RIDGE = 0.02
"""Roughness says nothing of a grid's mean level, so this keeps it from competing with the rest."""
_RARE, _RARE_RIDGE = 5, 20
"""Else a level of a few rows takes the blame for an outlier, and passes it on to sound rows."""
_CENTRING = 1e6
"""Holds a category's effects to a mean of 0, so that rare and unseen levels get the average."""
_HASTE = 1.5


class Penalties:
    def __init__(self, matrix: Matrix) -> None:
        dense, blocks = matrix.dense.shape[1], matrix.codes.shape[1]
        owners = np.full(matrix.width + 1, blocks)  # words, and levels that these rows lack
        for block, codes in enumerate(matrix.codes.T):
            owners[codes] = block
        self._owners = owners[dense:-1]
        counts = np.bincount(matrix.codes.ravel() + 1, minlength=matrix.width + 1)[1 + dense :]
        self._of_rare = _RARE_RIDGE * ((counts < _RARE) & (self._owners < blocks))
        self._ridges = np.append(np.full(blocks, 10.0), 0.3)
        sizes = np.bincount(self._owners, minlength=blocks + 1)[:blocks]
        order = np.argsort(sizes, kind="stable")
        fits = (sizes[order].cumsum() <= _MOST_JOINT_LEVELS) & (
            sizes[order] <= _WIDEST_JOINT_COLUMN
        )
        self.joint: Ints = np.append(0, 1 + np.flatnonzero(np.isin(self._owners, order[fits])))
        """The parameters whose covariance is worked out. For the many others, a variance does."""
        self._is_centred = np.isin(np.arange(blocks + 1), order[fits]) & (np.append(sizes, 0) > 1)
        self._is_centred[:blocks] &= (matrix.codes != NO_COLUMN).all(axis=0)
        shares = counts / len(matrix) * self._is_centred[self._owners]
        places = self._owners, 1 + np.arange(len(shares))
        means = sparse.csr_array((shares, places), (blocks + 1, 1 + len(shares)))
        means.eliminate_zeros()
        self._centring = _CENTRING * (means.T @ means)
        self.size = 1 + len(self._owners)
        self.of_grids: list[slice] = []
        self._forms: list[Floats] = []
        self._strengths: list[Floats] = []

    def add(self, grids: list[Grid]) -> None:
        for grid in grids:
            self.of_grids.append(points := slice(self.size, self.size + size_of(grid)))
            self._forms.append(np.array(roughness(grid)))
            self._strengths.append(np.full(len(self._forms[-1]), 3.0 if len(grid) == 1 else 10.0))
            self.joint = np.append(self.joint, np.arange(points.start, points.stop))
            self.size = points.stop

    @property
    def _of_levels(self) -> Floats:
        return np.asarray(self._ridges[self._owners] + self._of_rare)

    def scale_words(self, factor: float) -> None:
        self._ridges[-1] *= factor

    def _of_grid(self, number: int) -> Floats:
        forms = self._forms[number]
        size = forms.shape[1]
        flat: Floats = self._strengths[number] @ forms.reshape(len(forms), -1)
        flat[:: size + 1] += _LEVEL_RIDGE / size
        return flat.reshape(size, size)

    def matrix(self) -> Any:
        """Put together by hand, as SciPy takes longer over each block than a fit's step does."""
        head = (sparse.diags_array(np.append(1e-6, self._of_levels)) + self._centring).tocsr()
        points = [np.arange(own.start, own.stop) for own in self.of_grids]
        values = [head.data, *(self._of_grid(i).ravel() for i in range(len(points)))]
        columns = [head.indices, *(np.tile(own, len(own)) for own in points)]
        lengths = [[0], np.diff(head.indptr), *(np.full(len(own), len(own)) for own in points)]
        parts = np.concatenate(values), np.concatenate(columns), np.concatenate(lengths).cumsum()
        whole = sparse.csr_array(parts, (self.size, self.size))
        whole.eliminate_zeros()
        return whole

    @property
    def joint_places(self) -> list[slice]:
        """Of each grid. They are the last of the joint parameters."""
        skipped = self.size - len(self.joint)
        return [slice(points.start - skipped, points.stop - skipped) for points in self.of_grids]

    def freedom(self, covariances: list[Floats], variances: Floats, outputs: int) -> float:
        """How many parameters the fit has in effect, for each output."""
        held = self._of_levels @ variances[1 : 1 + len(self._owners)]
        for number in range(len(self._forms)):
            held += np.vdot(covariances[number], self._of_grid(number))
        return float(self.size - self._is_centred.sum() - held / outputs)

    def update(
        self, parameters: Floats, covariances: list[Floats], variances: Floats, dispersion: float
    ) -> None:
        """Each strength moves by the freedom that its term uses, over the roughness that it has."""
        outputs, levels = parameters.shape[1], slice(1, 1 + len(self._owners))

        def moved(strengths: Floats, used: Floats, found: Floats) -> Floats:
            ratio = dispersion * used.clip(1e-12) / found.clip(1e-12)
            return np.asarray((strengths * (ratio**_HASTE).clip(1 / 30, 30)).clip(1e-4, 1e7))

        used = outputs / self._of_levels - variances[levels]
        used, found = (
            np.bincount(self._owners, x, len(self._ridges)).astype(float)
            for x in (used, (parameters[levels] ** 2).sum(axis=1))
        )
        self._ridges = moved(self._ridges, used - self._is_centred * outputs / self._ridges, found)
        for number, (forms, points) in enumerate(zip(self._forms, self.of_grids, strict=True)):
            prior = outputs * np.linalg.inv(self._of_grid(number))
            flat = forms.reshape(len(forms), -1)
            used = flat @ (prior - covariances[number]).ravel()
            found = flat @ (parameters[points] @ parameters[points].T).ravel()
            self._strengths[number] = moved(self._strengths[number], used, found)
