"""Each family's derivatives agree with its loss."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import mean_tweedie_deviance

from app.model.families import FAMILIES, Tweedie, as_goals

ROWS, STEP = 12, 1e-4


@pytest.fixture(params=[*FAMILIES.values(), Tweedie(1), Tweedie(1.4), Tweedie(2)])
def case(request):
    family, random = request.param, np.random.default_rng(0)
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


@pytest.mark.parametrize("weights", [None, np.arange(ROWS) / 3])
@pytest.mark.parametrize("size", [1, 100, 2000])
def test_the_total_is_that_of_the_rows_however_large_the_scores(case, weights, size):
    family, scores, truth = case
    scores, each = scores * (size if family.has_classes else 1), 1 if weights is None else weights
    total, slopes = family.total_and_gradient(scores.copy(), truth, weights)
    assert total == pytest.approx((family.loss(scores, truth) * each).sum(), rel=1e-12)
    expected = family.gradient(scores, as_goals(truth, len(scores))) * each
    assert_allclose(slopes, expected, atol=1e-14)


def test_the_best_constant_has_no_slope(case):
    family, scores, truth = case
    weights = np.linspace(1, 3, ROWS)
    constant = np.tile(family.best_constant(truth, weights)[:, None], ROWS)
    slopes = family.gradient(constant, as_goals(truth, len(scores)))
    assert_allclose(slopes @ weights, 0, atol=1e-12)


@pytest.mark.parametrize("power", [1, 1.01, 1.5, 2, 3])
def test_a_log_link_has_half_of_scikit_learns_deviance_and_never_curves_down(power):
    family, random = Tweedie(power), np.random.default_rng(0)
    truth = random.gamma(1, 30, 50) * (random.random(50) < (0.7 if power < 2 else 1))
    scores, weights = random.normal(2, 2, (1, 50)), random.random(50)
    expected = mean_tweedie_deviance(truth, np.exp(scores[0]), power=power)
    assert 2 * family.loss(scores, truth).mean() == pytest.approx(expected, rel=1e-10)
    assert family.curvature(scores, truth).min() >= 0
    best = family.best_beside(scores[0], truth, weights)
    assert_allclose(family.gradient(scores + best, truth[None]) @ weights, 0, atol=1e-9)
