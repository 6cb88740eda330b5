"""The paired test names a winner only where there is one."""

import numpy as np
import pytest
from scipy import stats

from app.evaluation.metrics import Scored
from app.evaluation.paired import Side, reach_of_difference


def sides(random, metric, rows, group_size, noises=(1, 1)):
    """Each sees the signal through noise of its own, which a group's rows share."""
    count = rows // group_size
    signal = random.normal(size=count).repeat(group_size)
    groups = np.arange(count).repeat(group_size) if group_size > 1 else None
    guesses = [signal + x * random.normal(size=count).repeat(group_size) / 2 for x in noises]
    if metric in ("r2", "rmse", "mae"):
        truth = signal + random.standard_t(5, rows)
        return [Side(Scored(truth, x[:, None], None, None, groups=groups), None) for x in guesses]
    truth = (2 * signal + random.logistic(size=rows) > 0).astype(int)
    chances = [stats.logistic.cdf(np.c_[-x, x]) for x in guesses]
    return [Side(Scored(truth, x, [0, 1], 1, groups=groups), 0.5) for x in chances]


def wins(a, b, metric):
    return abs(b.score(metric) - a.score(metric)) > reach_of_difference(a, b, metric)


@pytest.mark.parametrize("metric", ["auc", "log_loss", "accuracy", "r2", "rmse", "mae"])
@pytest.mark.parametrize(("rows", "group_size"), [(60, 1), (400, 1), (400, 10)])
def test_equally_good_models_seldom_get_a_winner(metric, rows, group_size):
    random, trials = np.random.default_rng(0), 500 if group_size > 1 else 1500
    share = np.mean([wins(*sides(random, metric, rows, group_size), metric) for _ in range(trials)])
    assert 0.02 <= share <= 0.07


@pytest.mark.parametrize("metric", ["auc", "r2"])
def test_a_better_model_wins(metric):
    random = np.random.default_rng(0)
    assert all(wins(*sides(random, metric, 1000, 1, (0.5, 2)), metric) for _ in range(20))


def test_it_is_the_paired_t_test_for_a_mean():
    a, b = sides(np.random.default_rng(0), "mae", 500, 1)
    errors = [abs(side.scored.truth - side.scored.outputs[:, 0]) for side in (a, b)]
    interval = stats.ttest_rel(*errors).confidence_interval()
    assert reach_of_difference(a, b, "mae") == pytest.approx(np.ptp(interval) / 2, rel=2e-3)
