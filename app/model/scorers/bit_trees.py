"""Runs trees on many rows at once. A row is a bit, so one operation takes 64 through a node.

Each node stands for one boundary between two leaves. A row ends past it if it ends past the node's
last leaf, or if it reaches the node and goes right. Its leaf's number is the count of the
boundaries that it ends past.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.model.arrays import Ints

Bits = NDArray[Any]
"""[..., word] of 64 rows each."""


def packed(flags: NDArray[np.bool_]) -> Bits:
    """Of [..., row], where the rows fill whole words."""
    return np.packbits(flags, axis=-1).view(np.uint64)


class BitTrees:
    def __init__(self, tests: Ints, spans: Ints) -> None:
        """`tests` is [node, tree], and `spans` is as a forest's. Parents come before children."""
        nodes, trees = tests.shape
        first, middle, end = spans.T
        each = np.broadcast_to(np.arange(trees), tests.shape)
        # Where `leaves` has the bits of each [boundary, tree]: of no row, of all, or a node's.
        kept = np.zeros((nodes + 2, trees), np.intp)
        kept[middle, each] = 2 + np.arange(tests.size).reshape(tests.shape)
        kept[0] = 1
        self._tests, self._in_order = np.ascontiguousarray(tests), kept[1:-1]
        self._first, self._end = (np.ascontiguousarray(kept[x, each]) for x in (first, end))

    def leaves(self, goes_right: Bits, rows: int) -> NDArray[np.uint8]:
        """[tree, row], from the bits of each test."""
        is_past = np.empty((2 + self._tests.size, goes_right.shape[1]), np.uint64)
        is_past[0], is_past[1] = 0, 2**64 - 1
        by_node = is_past[2:].reshape(*self._tests.shape, -1)
        goes_right.take(self._tests, axis=0, out=by_node, mode="clip")
        for bits, first, end in zip(by_node, self._first, self._end, strict=True):
            bits &= is_past.take(first, axis=0)
            bits |= is_past.take(end, axis=0)
        return _counted(is_past.take(self._in_order, axis=0), rows)


def _counted(is_past: Bits, rows: int) -> NDArray[np.uint8]:
    """A count's binary digit of value 4 flips at every fourth boundary, and so on."""
    counts = np.zeros((is_past.shape[1], rows), np.uint8)
    for place in reversed(range(len(is_past).bit_length())):
        digits = np.bitwise_xor.reduce(is_past[2**place - 1 :: 2**place])
        counts += counts
        counts += np.unpackbits(digits.view(np.uint8), axis=1, count=rows)
    return counts
