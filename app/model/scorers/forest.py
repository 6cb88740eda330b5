"""Decision trees as plain arrays, and a way to run them without branches.

A tree's leaves are numbered from left to right. Each node that sends a row to the right rules out
the leaves on its left, and the row ends in the first leaf that is left. So a tree is a few bit
masks, and all trees run at once. This is QuickScorer, by Lucchese and others. It suits a few rows,
and `BitTrees` suits more.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from app.model.arrays import Floats, Ints, row_by_row
from app.model.scorers.bit_trees import BitTrees, packed

MOST_LEAVES = 64
_BLOCK_CELLS = 2**16
_TREES_AT_ONCE = 1024
_FEW_ROWS = 4


@dataclass(frozen=True)
class Forest:
    """A tree with fewer leaves than others is padded with nodes that span none."""

    features: Ints
    """[tree, node]"""
    thresholds: Floats
    """[tree, node]. A row goes right if its feature is above this."""
    spans: Ints
    """[tree, node, 3]: its first leaf, the first on its right, and one past its last."""
    values: Floats
    """[tree, leaf]"""
    counts: Ints
    """[tree, leaf] training rows."""
    outputs: Ints
    """[tree] the score that it adds to."""

    def __len__(self) -> int:
        return len(self.outputs)

    def __getitem__(self, trees: slice | Ints) -> Self:
        return type(self)(*(getattr(self, field.name)[trees] for field in fields(self)))

    @classmethod
    def joined(cls, forests: list[Self]) -> Self:
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(each, name) for each in forests]) for name in names))

    @cached_property
    def _for_many_rows(self) -> tuple[Ints, Floats, dict[int, BitTrees]]:
        """The distinct features and thresholds, and groups of trees by their first."""
        distinct, tests = np.unique(self.features + 1j * self.thresholds, return_inverse=True)
        tests = tests.reshape(self.features.shape)
        groups = {
            some.start: BitTrees(tests[some].T, self.spans[some])
            for some in _slices(len(self), _TREES_AT_ONCE)
        }
        return distinct.real.astype(np.intp), distinct.imag[:, None].copy(), groups

    @cached_property
    def _masks(self) -> NDArray[Any]:
        """[node, tree, 1] a bit for each leaf on its left."""
        first, middle = (np.uint64(1) << self.spans[:, :, i].T.astype(np.uint64) for i in (0, 1))
        kind = np.min_scalar_type(2 ** self.values.shape[1] - 1)
        return np.ascontiguousarray((middle - first).astype(kind))[:, :, None]

    @cached_property
    def _first_leaves(self) -> Ints:
        return np.asarray(np.arange(len(self))[:, None] * self.values.shape[1])

    def leaves(self, features: Floats) -> Iterator[tuple[slice, Ints]]:
        """For a few trees at a time, where in `values` each row ends: [tree, row].

        `features` is [feature, row].
        """
        if 0 < (rows := features.shape[1]) <= _FEW_ROWS:
            yield slice(None), np.hstack([self._leaves_of_one(row) for row in features.T])
            return
        tested, thresholds, groups = self._for_many_rows
        step = _BLOCK_CELLS // (rows or 1) + 1
        goes_right = np.zeros((len(tested), 64 * max(math.ceil(rows / 64), 1)), bool)
        with row_by_row():
            for some in _slices(len(tested), step):
                values = features.take(tested[some], axis=0)
                np.greater(values, thresholds[some], out=goes_right[some, :rows])
        bits = packed(goes_right)
        for first, group in groups.items():
            leaves = group.leaves(bits, rows)
            for some in _slices(len(leaves), step):
                trees = slice(first + some.start, first + some.stop)
                yield trees, leaves[some] + self._first_leaves[trees]

    def sums(self, features: Floats, outputs: int) -> Floats:
        """[row, output]"""
        if features.shape[1] == 1:
            values = self.values.take(self._leaves_of_one(features))
            if outputs == 1:
                return np.asarray(np.add.reduce(values, keepdims=True))
            return np.asarray(np.bincount(self.outputs, values[:, 0], outputs)[None], float)
        sums = np.zeros((outputs, features.shape[1]))
        for trees, leaves in self.leaves(features):
            values = self.values.take(leaves)
            sums += values.sum(axis=0) if outputs == 1 else self._one_hot(outputs, trees) @ values
        return sums.T

    def _leaves_of_one(self, features: Floats) -> Ints:
        """The first that no node rules out."""
        tested, thresholds, before_first = self._by_node
        ruled_out = np.bitwise_or.reduce((features.take(tested) > thresholds) * self._masks)
        ruled_out ^= ruled_out + 1  # the low bits, up to the first that was 0
        leaves: Ints = np.bitwise_count(ruled_out) + before_first
        return leaves

    @cached_property
    def _by_node(self) -> tuple[Ints, Floats, Ints]:
        features, thresholds = self.features.T[:, :, None], self.thresholds.T[:, :, None]
        return features.astype(np.intp, "C"), thresholds.copy(), self._first_leaves - 1

    def _one_hot(self, outputs: int, trees: slice) -> Floats:
        return np.asarray(np.arange(outputs)[:, None] == self.outputs[trees], float)

    @cached_property
    def means(self) -> Floats:
        """[tree] over its training rows."""
        return np.asarray(np.average(self.values, axis=1, weights=self.counts))

    @cached_property
    def _steps(self) -> tuple[NDArray[Any], ...]:
        """[tree, node, 1]: its spans, and how the mean of the leaves moves going left and right."""
        padding = (0, 0), (1, 0)
        totals = np.pad((self.values * self.counts).cumsum(axis=1), padding)
        counts = np.pad(self.counts.cumsum(axis=1), padding)
        trees = np.arange(len(self))[:, None]

        def mean(start: int, end: int) -> Floats:
            low, high = (trees, self.spans[:, :, start]), (trees, self.spans[:, :, end])
            rows = np.maximum(counts[high] - counts[low], 1)
            return np.asarray((totals[high] - totals[low]) / rows)[:, :, None]

        spans = self.spans.transpose(2, 0, 1)[..., None].copy()
        return *spans, mean(0, 1) - mean(0, 2), mean(1, 2) - mean(0, 2)

    def path_shares(self, features: Floats, owners: Ints, count: int) -> Floats:
        """[owner, row]. Each step on a row's path counts for its node's one of `count` owners.

        `owners` is [tree, node]. With `means`, the shares add up to the trees' values.
        """
        rows = features.shape[1]
        shares = np.zeros(count * rows)
        for trees, leaves in self.leaves(features):
            leaf = (leaves - self._first_leaves[trees]).astype(np.uint8)[:, None]
            first, middle, end, left, right = (each[trees] for each in self._steps)
            steps = np.where(leaf < middle, left, right)
            steps *= (first <= leaf) & (leaf < end)
            cells = owners[trees] if rows == 1 else owners[trees, :, None] * rows + np.arange(rows)
            shares += np.bincount(cells.ravel(), steps.ravel(), len(shares))
        return shares.reshape(count, rows)


def _slices(count: int, step: int) -> Iterator[slice]:
    return (slice(start, min(start + step, count)) for start in range(0, count, step))
