"""The scorer of boosted trees."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from app.model.arrays import Floats, Ints, Matrix, Part
from app.model.scorers.base import Explainer, Scorer
from app.model.scorers.forest import Forest
from app.threads import parallel_map

_BLOCK_ROWS = 1024


@dataclass(frozen=True)
class Ratings:
    """Turns levels and words into numbers, so that every split is a threshold.

    Trees read the dense columns and then, for each rating, its sum over each block of codes and
    over each text's words.
    """

    values: Floats
    """[rating, matrix column], and a last column of 0 for NO_COLUMN."""
    texts: list[tuple[int, int]]
    """Where each text's columns start and end."""

    def features(self, matrix: Matrix) -> Floats:
        """[feature, row]"""
        if not (matrix.codes.shape[1] or self.texts):
            return matrix.dense.T.copy()
        rated = self.values[:, matrix.codes.T]
        if self.texts and matrix.words is not None:
            by_text = [(matrix.words.within(range(*x)) @ self.values.T).T for x in self.texts]
            rated = np.concatenate([rated, np.stack(by_text, axis=1)], axis=1)
        flat = rated.reshape(rated.shape[0] * rated.shape[1], len(matrix))
        return np.concatenate([matrix.dense.T, flat])

    def features_of(self, part: Part, dense: int, blocks: int) -> list[int]:
        """In a matrix of so many dense columns and blocks of codes."""
        own = part.blocks + [blocks + i for i, x in enumerate(self.texts) if x[0] in part.words]
        starts = dense + (blocks + len(self.texts)) * np.arange(len(self.values))
        return part.dense + [start + place for start in starts.tolist() for place in own]


@dataclass(frozen=True)
class Trees(Scorer):
    kind = "trees"

    ratings: Ratings
    forest: Forest

    @cached_property
    def output_count(self) -> int:
        return int(self.forest.outputs.max()) + 1

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.forest.counts))

    @property
    def row_cost(self) -> int:
        return self.forest.features.size // 2

    def scores(self, matrix: Matrix) -> Floats:
        if len(matrix) > _BLOCK_ROWS:
            blocks, work = list(matrix.blocks(_BLOCK_ROWS)), len(matrix) * self.row_cost // 40
            return np.concatenate(parallel_map(self.scores, blocks, work))
        return self.forest.sums(self.ratings.features(matrix), self.output_count)

    def explainer(self, parts: Sequence[Part], means: Floats) -> Explainer:
        """Each split on a row's path credits its column with the move in the expected score."""
        forest, outputs = self.forest, self.output_count
        dense, blocks = (sum(len(getattr(x, kind)) for x in parts) for kind in ("dense", "blocks"))
        own = [self.ratings.features_of(part, dense, blocks) for part in parts]
        part_of = np.zeros(sum(map(len, own)), np.intp)
        for place, features in enumerate(own):
            part_of[features] = place
        owners = part_of[forest.features] * outputs + forest.outputs[:, None]

        def shares(matrix: Matrix) -> Floats:
            found = forest.path_shares(self.ratings.features(matrix), owners, len(parts) * outputs)
            return found.T.reshape(len(matrix), len(parts), outputs)

        baseline = np.bincount(forest.outputs, forest.means).astype(float)
        return Explainer(baseline, shares, len(parts) * outputs + self.row_cost // 100)

    def shuffled_scores(
        self, matrix: Matrix, parts: Sequence[Part], orders: Sequence[Ints]
    ) -> Iterator[list[Floats]]:
        features, whole = self.ratings.features(matrix), self.scores(matrix)
        is_split = self.forest.spans[:, :, 2] > 0

        def of_part(part: Part) -> list[Floats]:
            own = self.ratings.features_of(part, matrix.dense.shape[1], matrix.codes.shape[1])
            used = np.flatnonzero((np.isin(self.forest.features, own) & is_split).any(axis=1))
            forest, outputs = self.forest[used], self.output_count
            rest, shuffled = whole - forest.sums(features, outputs), features.copy()
            scores: list[Floats] = []
            for order in orders:
                shuffled[own] = features[own][:, order]
                scores.append(rest + forest.sums(shuffled, outputs))
            return scores

        return iter(parallel_map(of_part, parts, len(matrix) * len(orders) * self.row_cost // 10))

    def to_data(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return cls(Ratings(**data["ratings"]), Forest(**data["forest"]))
