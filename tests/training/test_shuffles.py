"""Splits hold the rows that scikit-learn picks, in its order."""

import math

import numpy as np
from numpy.testing import assert_array_equal
from sklearn.model_selection import train_test_split

from app.training.shuffles import shuffled, shuffled_by_class


def test_they_equal_train_test_split():
    random, compared = np.random.default_rng(0), 0
    for seed in range(400):
        counts = random.choice([0, 2, 3, 7, 7, 49, 200], random.integers(2, 12))
        labels = random.permutation(np.repeat(np.arange(len(counts)), counts))
        size, places = random.choice([0.1, 0.2, 0.25, 1 / 3, 0.5, 0.9]), np.arange(len(labels))
        held = math.ceil(size * len(labels))
        if not 0 < np.count_nonzero(counts) <= min(held, len(labels) - held):
            continue
        compared += 1
        for ours, by in (
            (shuffled(len(labels), size, seed), None),
            (shuffled_by_class(labels, size, seed), labels),
        ):
            theirs = train_test_split(places, test_size=size, random_state=seed, stratify=by)
            for own, expected in zip(ours, theirs, strict=True):
                assert_array_equal(own, expected)
    assert compared > 300
