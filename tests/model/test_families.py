"""Each family's derivatives agree with its loss."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from app.model.families import FAMILIES, as_goals

ROWS, STEP = 12, 1e-4


@pytest.fixture(params=FAMILIES)
def case(request):
    family, random = FAMILIES[request.param], np.random.default_rng(0)
    outputs = 3 if family.link in ("softmax", "one_versus_rest") else 1
    truth = np.arange(ROWS) % max(outputs, 2) if family.has_classes else random.random(ROWS)
    return family, random.normal(size=(outputs, ROWS)), truth


def test_gradient_and_curvature_match_finite_differences(case):
    family, scores, truth = case
    steps = STEP * np.eye(len(scores))[:, :, None]
    above = np.array([family.loss(scores + step, truth) for step in steps])
    below = np.array([family.loss(scores - step, truth) for step in steps])
    loss, slopes = family.loss(scores, truth), (above - below) / (2 * STEP)
    goals = as_goals(truth, len(scores))
    assert_allclose(family.gradient(scores, goals, 0.5), 0.5 * slopes, atol=1e-7)
    bends = (above - 2 * loss + below) / STEP**2
    assert_allclose(family.curvature(scores, truth), bends, atol=1e-6)
    shared_loss, shared_slopes = family.loss_and_gradient(scores, truth)
    assert_allclose(shared_loss, loss)
    assert_allclose(shared_slopes, slopes, atol=1e-7)


def test_the_best_constant_has_no_slope(case):
    family, scores, truth = case
    weights = np.linspace(1, 3, ROWS)
    constant = np.tile(family.best_constant(truth, weights)[:, None], ROWS)
    slopes = family.gradient(constant, as_goals(truth, len(scores)))
    assert_allclose(slopes @ weights, 0, atol=1e-12)
