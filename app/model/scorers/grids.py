"""The scorer of an additive model's curves and surfaces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from app.model.arrays import Floats, Ints, Matrix, Part
from app.model.scorers.base import Explainer, Scorer
from app.model.scorers.basis import Axis, Basis, Grid, Knots, Levels
from app.threads import parallel_map

_BLOCK_CELLS = 2**16


@dataclass(frozen=True)
class Grids(Scorer):
    kind = "grids"

    grids: list[Grid]
    values: Floats
    """[point, output]. Each grid averages 0 over the training rows."""
    width: int

    @cached_property
    def basis(self) -> Basis:
        return Basis(self.grids, self.width)

    @property
    def output_count(self) -> int:
        return int(self.values.shape[1])

    @property
    def size(self) -> int:
        return self.values.size

    @property
    def row_cost(self) -> int:
        return 4 * self.basis.corner_count * self.output_count

    def scores(self, matrix: Matrix) -> Floats:
        if len(matrix) > (step := _BLOCK_CELLS // self.basis.corner_count + 16):
            blocks, work = list(matrix.blocks(step)), len(matrix) * self.row_cost // 10
            return np.concatenate(parallel_map(self.scores, blocks, work))
        return np.asarray(self._by_corner(matrix).sum(axis=0))

    def _by_corner(self, matrix: Matrix) -> Floats:
        points, weights = self.basis.at(matrix)
        return self.values.take(points, axis=0) * weights[:, :, None]

    def explainer(self, parts: Sequence[Part], means: Floats) -> Explainer:
        """A surface's two columns get half of it each."""
        owned = np.array([self._fractions(part) for part in parts])

        def shares(matrix: Matrix) -> Floats:
            by_grid = np.add.reduceat(self._by_corner(matrix), self.basis.first_corners)
            by_part: Floats = owned @ by_grid.reshape(len(by_grid), -1)
            return by_part.reshape(len(parts), *by_grid.shape[1:]).swapaxes(0, 1)

        cells = (len(parts) + self.basis.corner_count) * self.output_count
        return Explainer(np.zeros(self.output_count), shares, cells)

    def _fractions(self, part: Part) -> list[float]:
        return [sum(_lies_in(axis, part) for axis in grid) / len(grid) for grid in self.grids]

    def shuffled_scores(
        self, matrix: Matrix, parts: Sequence[Part], orders: Sequence[Ints]
    ) -> Iterator[list[Floats]]:
        whole = self.scores(matrix)
        for part in parts:
            if not len(used := np.flatnonzero(self._fractions(part))):
                yield [whole] * len(orders)
                continue
            own = self.only(used.tolist())
            rest = whole - own.scores(matrix)
            yield [rest + own.scores(_shuffled(matrix, part, order)) for order in orders]

    def only(self, places: list[int]) -> Self:
        values = [self.values[slice(*self.basis.starts[i : i + 2])] for i in places]
        return replace(self, grids=[self.grids[i] for i in places], values=np.concatenate(values))

    def to_data(self) -> dict[str, Any]:
        grids = [[axis._asdict() for axis in grid] for grid in self.grids]
        return {"kind": self.kind, "grids": grids, "values": self.values, "width": self.width}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        grids: list[Grid] = [
            tuple(Knots(**axis) if "points" in axis else Levels(**axis) for axis in grid)
            for grid in data["grids"]
        ]
        return cls(grids, data["values"], data["width"])


def _lies_in(axis: Axis, part: Part) -> bool:
    return axis.column in part.dense if isinstance(axis, Knots) else axis.block in part.blocks


def _shuffled(matrix: Matrix, part: Part, order: Ints) -> Matrix:
    dense, codes = matrix.dense.copy(), matrix.codes.copy()
    dense[:, part.dense] = dense[:, part.dense][order]
    codes[:, part.blocks] = codes[:, part.blocks][order]
    return Matrix(dense, codes, matrix.width)
