"""The very rows that scikit-learn's `train_test_split` picks, without importing it.

That import would take a linear model's first job a second longer, and its stratified split goes
through Python lists. NumPy promises never to change what `RandomState` draws.
"""

import math

import numpy as np

from app.model.arrays import Ints


def shuffled(count: int, test_size: float, seed: int) -> tuple[Ints, Ints]:
    """The places to train on, and those to hold out."""
    order, held = np.random.RandomState(seed).permutation(count), math.ceil(test_size * count)
    return order[held:], order[:held]


def shuffled_by_class(labels: Ints, test_size: float, seed: int) -> tuple[Ints, Ints]:
    """Each class is shared out alike."""
    random, held = np.random.RandomState(seed), math.ceil(test_size * len(labels))
    counts = np.bincount(labels)
    counts = counts[counts > 0]
    kept = _shared_out(len(labels) - held, counts, random)
    _shared_out(held, counts - kept, random)  # that is all the rest, but it may use up a draw
    by_class = np.split(np.argsort(labels, kind="stable"), counts.cumsum()[:-1])
    sides = (np.split(random.permutation(x), [n]) for x, n in zip(by_class, kept, strict=True))
    train, test = map(np.concatenate, zip(*sides, strict=True))
    return random.permutation(train), random.permutation(test)


def _shared_out(total: int, counts: Ints, random: np.random.RandomState) -> Ints:
    """In proportion to `counts`. The largest remainders are rounded up, and ties go by lot."""
    exact = counts / counts.sum() * total
    shares: Ints = exact.astype(np.intp)
    remainders = exact - shares
    for remainder in np.unique(remainders)[::-1]:
        if not (left := total - shares.sum()):
            break
        tied = np.flatnonzero(remainders == remainder)
        shares[random.choice(tied, min(left, len(tied)), replace=False)] += 1
    return shares
