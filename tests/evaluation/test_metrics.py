"""The metrics equal scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.model_selection import train_test_split

from app.evaluation.curves import auc_of
from app.evaluation.metrics import Scored
from tests.support.server import problem
from tests.support.tables import churn_frame


def flat(report):
    return pd.json_normalize(report).iloc[0].to_dict()


def scored(seed, classes, positive=None):
    random = np.random.default_rng(seed)
    rows = random.integers(classes, 60)
    votes = random.integers(1, 5, (rows, classes))  # few distinct scores, so many ties
    truth = np.r_[np.arange(classes), random.integers(0, classes, rows - classes)]
    outputs = votes / votes.sum(axis=1, keepdims=True)
    return Scored(truth, outputs, [*range(classes)], positive, prior=np.full(classes, 1 / classes))


@given(st.integers(0, 10**6), st.integers(0, 1), st.sampled_from([0, 0.25, 0.5, 0.6, 1]))
def test_two_classes(seed, positive, threshold):
    rows = scored(seed, 2, positive)
    found = rows.metrics(threshold, 1000)
    is_positive, scores = rows.truth == positive, rows.outputs[:, positive]
    decided = np.where(scores >= threshold, positive, 1 - positive)
    fpr, tpr, cuts = sk.roc_curve(is_positive, scores)
    assert found["roc"] == {"fpr": [*fpr], "tpr": [*tpr], "thresholds": [None, *cuts[1:]]}
    assert list(found["pr"].values()) == [
        [*a] for a in sk.precision_recall_curve(is_positive, scores)
    ]
    assert found["auc"] == pytest.approx(sk.roc_auc_score(is_positive, scores))
    assert found["average_precision"] == pytest.approx(
        sk.average_precision_score(is_positive, scores)
    )
    assert found["log_loss"] == pytest.approx(sk.log_loss(rows.truth, rows.outputs))
    assert found["confusion_matrix"] == sk.confusion_matrix(rows.truth, decided).tolist()
    report = sk.classification_report(rows.truth, decided, output_dict=True, zero_division=0)
    assert flat(found["report"]) == pytest.approx(flat(report))


@given(st.integers(0, 10**6), st.integers(3, 5))
def test_several_classes(seed, classes):
    rows = scored(seed, classes)
    found, decided = rows.metrics(None, 1000), rows.outputs.argmax(axis=1)
    assert found["auc"] == pytest.approx(
        sk.roc_auc_score(rows.truth, rows.outputs, multi_class="ovr")
    )
    assert found["per_class"]["1"]["auc"] == pytest.approx(
        sk.roc_auc_score(rows.truth == 1, rows.outputs[:, 1])
    )
    report = sk.classification_report(rows.truth, decided, output_dict=True, zero_division=0)
    assert flat(found["report"]) == pytest.approx(flat(report))
    sure = rows.outputs.max(axis=1) >= 0.4
    strict = rows.metrics(0.4, 1000)
    assert (strict["abstained"], strict["accuracy"]) == (
        (~sure).sum(),
        np.mean(sure & (decided == rows.truth)),
    )


def test_regression():
    truth, predicted = np.random.default_rng(0).normal(size=(2, 50))
    assert Scored(truth, predicted[:, None], None, None).scores(None) == pytest.approx(
        {
            "r2": sk.r2_score(truth, predicted),
            "mse": sk.mean_squared_error(truth, predicted),
            "rmse": sk.root_mean_squared_error(truth, predicted),
            "mae": sk.mean_absolute_error(truth, predicted),
        }
    )


def test_undefined_figures_are_null():
    found = Scored(np.zeros(2, int), np.full((2, 2), 0.5), [0, 1], 1, np.full(2, 0.5)).metrics(
        0.5, 10
    )
    assert [found[name] for name in ("auc", "roc", "pr", "average_precision")] == [None] * 4
    assert Scored(np.ones(3), np.ones((3, 1)), None, None).scores(None)["r2"] is None


@pytest.mark.parametrize("threshold", [0.5, 0.3])
def test_metrics_are_those_of_the_served_model(server, churn, threshold):
    table = churn_frame()
    _, test = train_test_split(table, test_size=0.2, random_state=0, stratify=table.churn)
    answer = server.predict(churn, test.to_dict("records"), threshold=threshold)
    found = server.json(f"/models/{churn}/metrics", threshold=threshold, max_points=5)
    assert (
        found["confusion_matrix"] == sk.confusion_matrix(test.churn, answer["predictions"]).tolist()
    )
    scores = np.array(answer["probabilities"])[:, 1]
    assert found["auc"] == pytest.approx(sk.roc_auc_score(test.churn, scores))
    assert (len(found["roc"]["fpr"]), found["roc"]["fpr"][-1], found["roc"]["tpr"][-1]) == (5, 1, 1)
    assert "r2" not in found


def test_a_misspelt_parameter_is_refused(server, churn):
    problem(server.get("/metrics", params={"model": churn, "treshold": 0.3}), 422, "'threshold'")
    problem(server.get("/metrics", params={"model": churn, "threshold": "nan"}), 422, "threshold")
    problem(server.get("/metrics"), 422, "'model' is required")


@pytest.mark.parametrize("seed", range(3))
def test_the_auc_without_a_curve_counts_ties_as_scikit_learn_does(seed):
    random = np.random.default_rng(seed)
    truth = random.random(200) < 0.3
    scores = (truth + random.normal(size=200)).round(seed)
    assert auc_of(truth, scores, None) == pytest.approx(sk.roc_auc_score(truth, scores))
    assert auc_of(truth[truth], scores[truth], None) is None
