"""Intervals, baselines, calibration, thresholds and /evaluate."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.model_selection import train_test_split

from app.evaluation.metrics import Scored
from tests.support.server import problem
from tests.support.tables import churn_frame


def binary(truth, scores, groups=None):
    p = special.expit(scores)
    return Scored(truth, np.c_[1 - p, p], [0, 1], 1, np.array([0.6, 0.4]), groups).metrics(0.5, 2)


def split():
    table = churn_frame()
    return train_test_split(table, test_size=0.2, random_state=0, stratify=table.churn)


def test_against_references():
    random = np.random.default_rng(0)
    truth = random.integers(0, 2, 150)
    scores = (truth + random.normal(size=150)).round(1)
    found, p = binary(truth, scores), special.expit(scores)
    wins = (
        np.sign(scores[truth == 1][:, None] - scores[truth == 0]) + 1
    ) / 2  # DeLong, pair by pair
    auc, error = wins.mean(), np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    logits = stats.norm.interval(0.95, special.logit(auc), error / (auc * (1 - auc)))
    assert found["auc_ci"] == pytest.approx(special.expit(logits))
    wilson = stats.binomtest(int(((p >= 0.5) == truth).sum()), 150).proportion_ci(method="wilson")
    assert found["accuracy_ci"] == pytest.approx([wilson.low, wilson.high])
    assert found["calibration"]["brier"] == pytest.approx(sk.brier_score_loss(truth, p))
    bins = [(each["observed"], each["predicted"]) for each in found["calibration"]["bins"]]
    np.testing.assert_allclose(np.transpose(bins), calibration_curve(truth, p, n_bins=10))
    assert (found["baseline"]["prediction"], found["baseline"]["accuracy"]) == (
        0,
        np.mean(truth == 0),
    )


def test_a_perfect_ranking_has_no_interval():
    assert binary(np.array([0, 0, 1, 1]), np.arange(4.0))["auc_ci"] is None


@pytest.mark.parametrize("auc", [0.5, 0.8, 0.95])
@pytest.mark.parametrize("group_size", [1, 8])
def test_intervals_cover_the_truth(auc, group_size):
    random, gap, covered = np.random.default_rng(0), np.sqrt(2) * stats.norm.ppf(auc), []
    groups = np.repeat(np.arange(200 if group_size == 1 else 100), group_size)
    for _ in range(600):
        truth = (random.random(groups[-1] + 1) < 0.4)[groups] * 1
        noise = (
            random.normal(size=groups[-1] + 1)[groups] * 0.8 + random.normal(size=len(groups)) * 0.6
        )
        found = binary(truth, gap * (truth - 0.5) + noise, groups if group_size > 1 else None)
        truths = {"auc_ci": auc, "accuracy_ci": stats.norm.cdf(gap / 2)}
        covered.append([found[key][0] <= value <= found[key][1] for key, value in truths.items()])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)


def test_the_macro_interval_covers_the_truth():
    random = np.random.default_rng(0)

    def scored(rows):
        truth = random.integers(0, 3, rows)
        outputs = special.softmax(np.eye(3)[truth] + random.normal(size=(rows, 3)), axis=1)
        return Scored(truth, outputs, [0, 1, 2], None)

    auc = scored(300_000).score("auc", None)
    covered = [low <= auc <= high for low, high in (scored(200).auc_interval for _ in range(600))]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)


def test_thresholds_are_chosen_on_training_rows_and_reported_on_held_out_ones(server, churn):
    (train, seen), (test, unseen) = (
        (
            rows.churn == "yes",
            np.array(server.predict(churn, rows.to_dict("records"))["probabilities"])[:, 1],
        )
        for rows in split()
    )
    goals = {"min_precision": 0.8, "min_recall": 0.9, "cost_fp": 1, "cost_fn": 5}
    found = server.json(f"/models/{churn}/thresholds", **goals)
    precision, recall, cuts = (
        each[: len(set(seen))] for each in sk.precision_recall_curve(train, seen)
    )
    fp = np.array([(~train & (seen >= cut)).sum() for cut in cuts])
    merits = {
        "f1": 2 * precision * recall / (precision + recall),
        "youden": recall - fp / (~train).sum(),
        "min_precision": recall * (precision >= 0.8),
        "min_recall": precision * (recall >= 0.9),
        "cost": -fp - 5 * (1 - recall) * train.sum(),
    }
    for goal, merit in merits.items():
        point = found["best"][goal]
        assert merit[np.searchsorted(cuts, point["threshold"])] == pytest.approx(merit.max())
        counts = sk.confusion_matrix(test, unseen >= point["threshold"]).ravel().tolist()
        assert [point[key] for key in ("tn", "fp", "fn", "tp")] == counts
    assert [each["recall"] for each in found["points"]] == [
        *sk.precision_recall_curve(test, unseen)[1][:-1]
    ]
    assert (found["chosen_on"], found["threshold"]) == ("train", 0.5)


def test_a_threshold_is_saved_as_a_new_version(server):
    first = server.train(churn_frame(), "churn", name="tuned", cv=3)["model"]
    assert server.json(f"/models/{first}/thresholds")["chosen_on"] == "out_of_fold"
    reply = server.post(f"/models/{first}/versions", json={"threshold": 0.2})
    assert (reply.status_code, reply.json()["ref"]) == (201, "tuned:2")
    expected = server.json("/metrics", model=first, threshold=0.2) | {"model": "tuned:2"}
    assert server.predict(first, [])["threshold"] == 0.5
    server.delete(f"/models/{first}")
    assert server.json("/metrics", model="tuned") == expected
    assert reply.json()["summary"]["accuracy"] == expected["accuracy"]
    assert server.predict("tuned", [])["threshold"] == 0.2


def test_a_regression_has_no_thresholds(server):
    ref = server.train(churn_frame(), "spend")["model"]
    problem(server.get(f"/models/{ref}/thresholds"), 404, "two classes")
    problem(server.post(f"/models/{ref}/versions", json={"threshold": 0.2}), 422, "no threshold")
    train, test = train_test_split(churn_frame(), test_size=0.2, random_state=0)
    found = server.upload(f"/models/{ref}/evaluate", test).json()
    assert found["rmse"] == pytest.approx(server.json("/metrics", model=ref)["rmse"])
    assert found["baseline"]["mse"] == pytest.approx(
        ((test.spend - train.spend.mean()) ** 2).mean()
    )


def test_evaluating_the_held_out_rows_gives_the_stored_metrics(server, churn):
    test, path = split()[1], f"/models/{churn}/evaluate"
    unlabelled = test.to_csv(index=False) + "30,pro,1,\n"
    found = server.upload(path, unlabelled, threshold=0.3).json()
    stored = server.json("/metrics", model=churn, threshold=0.3)
    for key in ("auc", "auc_ci", "confusion_matrix", "report", "baseline"):
        assert found[key] == stored[key]
    assert (found["evaluated_on"], found["rows"]) == (
        "file",
        {"train": 0, "test": 80, "dropped": 1, "seen": 0},
    )
    problem(server.upload(path, test.replace("yes", "maybe")), 422, "'maybe'", "line")
    problem(server.upload(path, test.drop(columns="churn")), 422, "'churn'")
