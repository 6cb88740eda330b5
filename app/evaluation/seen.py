"""Tells the rows that a model learned from, by 64-bit hashes of their values."""

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.model.arrays import Mask

Prints = NDArray[np.uint64]
_BLOCK_ROWS = 2**15


def fingerprints(columns: Iterable[NDArray[Any]]) -> Prints:
    """Of each row. Equal values give equal hashes, on any machine and in any number type."""
    columns = list(map(_as_numbers, columns))
    prints = np.zeros(len(columns[0]), np.uint64)
    for start in range(0, len(prints), _BLOCK_ROWS):
        own = prints[rows := slice(start, start + _BLOCK_ROWS)]
        for column in columns:
            # fmin gives every NaN one form, and adding 0 does so for -0.
            own ^= (np.fmin(column[rows], np.inf, dtype=np.float64) + 0.0).view(np.uint64)
            own ^= own >> np.uint64(32)
            own *= np.uint64(0x9E3779B97F4A7C15)
    return prints


def _as_numbers(column: NDArray[Any]) -> NDArray[Any]:
    if column.dtype != object:
        return column
    return np.array([zlib.crc32(text.encode(errors="replace")) for text in column.tolist()])


def matches(prints: Prints, known: Prints) -> Mask:
    """`known` is in order."""
    order = np.argsort(prints)  # a search is far quicker in order
    found = np.empty(len(prints), bool)
    found[order] = known.take(np.searchsorted(known, prints[order]), mode="clip") == prints[order]
    return found


def seen_rows(prints: Prints, known: Prints) -> Mask:
    """Those among `known`, each as often as it is there; none if chance gives as many matches.

    A new row matches by chance about as often as one known row matches another.
    """
    is_same = known[1:] == known[:-1]
    chance = np.mean(np.append(is_same, False) | np.append(False, is_same))
    expected = chance * len(prints)
    if np.count_nonzero(matches(prints, known)) <= expected + 3 * (expected * (1 - chance)) ** 0.5:
        return np.zeros(len(prints), bool)
    order = np.argsort(prints, kind="stable")
    ordered, is_seen = prints[order], np.empty(len(prints), bool)
    copies = np.searchsorted(known, ordered, "right") - np.searchsorted(known, ordered)
    is_seen[order] = np.arange(len(prints)) - np.searchsorted(ordered, ordered) < copies
    return is_seen
