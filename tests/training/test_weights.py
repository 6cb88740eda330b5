"""Row weights: against repeated rows, scikit-learn and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn import linear_model, metrics, svm
from sklearn.model_selection import KFold

from app.errors import Invalid
from app.evaluation.metrics import Scored
from app.evaluation.thresholds import Goals, best_points
from tests.support.scoring import evaluated
from tests.support.server import problem
from tests.support.tables import classes_frame, codes, estimates, fit, frame, plan

X = ["x0", "x1", "x2"]
RAW = {"weight": "w", "test_size": 0, "scaling": "none"}


def weighted(classes=0, rows=120, whole=False):
    random = np.random.default_rng(1)
    table = classes_frame(rows, 3, max(classes, 2))
    if not classes:
        table["y"] = np.exp(table.x0 / 3 + random.normal(size=rows) / 2)
    return table.assign(w=random.integers(1, 5, rows) if whole else random.gamma(2, 1, rows))


def leaves(value):
    if isinstance(value, dict):
        return [leaf for key, each in value.items() for leaf in [key, *leaves(each)]]
    if isinstance(value, list | tuple):
        return [leaf for each in value for leaf in leaves(each)]
    return [value]


def errors(trained):
    return [term["std_error"] for term in trained.report["coefficients"]["terms"]]


@pytest.mark.parametrize(
    ("model_type", "classes", "hyperparameters"),
    [
        ("linear", 0, {}),
        ("linear", 0, {"alpha": 3}),
        ("linear", 0, {"penalty": "elasticnet", "alpha": 0.02}),
        ("linear", 0, {"family": "gamma"}),
        ("linear", 0, {"family": "poisson", "penalty": "l2"}),
        ("logistic", 2, {"penalty": "none"}),
        ("logistic", 2, {"class_weight": "balanced"}),
        ("softmax", 3, {}),
        ("svm", 2, {}),
    ],
)
def test_a_weight_of_2_is_a_repeated_row(model_type, classes, hyperparameters):
    table = weighted(classes, whole=True)
    table.loc[::7, "x1"] = np.nan
    table["kind"] = np.where(table.w == 4, "heavy", np.resize(["a", "b", "a", "b", "c"], 120))
    table.loc[:4, "w"] = 0
    fields = {"model_type": model_type, "hyperparameters": hyperparameters}
    fields |= {"test_size": 0, "max_levels": 2}
    once = fit(table, weight="w", **fields)
    repeated = fit(table.loc[table.index.repeat(table.w)], exclude=["w"], **fields)
    assert once.model.encoder.names == repeated.model.encoder.names
    assert "zero_weight" in codes(once.card["findings"])
    for result in (
        lambda trained: trained.report["coefficients"],
        lambda trained: trained.report["diagnostics"]["single_feature"],
        lambda trained: trained.card["example_row"],
        lambda trained: trained.model.means.tolist(),
    ):
        assert leaves(result(once)) == pytest.approx(leaves(result(repeated)), abs=1e-6)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_scores_curves_and_intervals_are_those_of_repeated_rows(classes):
    random = np.random.default_rng(0)
    truth = random.integers(classes, size=80) if classes else random.normal(size=80)
    outputs = random.dirichlet(np.ones(classes), 80) if classes else random.normal(size=(80, 1))
    labels, positive = list(range(classes)) or None, 1 if classes == 2 else None
    counts, prior = random.integers(1, 5, 80), outputs.mean(axis=0)
    once = Scored(truth, outputs, labels, positive, prior, weights=counts.astype(float))
    repeated = Scored(truth.repeat(counts), outputs.repeat(counts, 0), labels, positive, prior)
    threshold = 0.45 if classes else None
    assert leaves(once.metrics(threshold, 50)) == pytest.approx(
        leaves(repeated.metrics(threshold, 50))
    )
    if classes == 2:
        goals = Goals(0.5, 0.5, (1, 3))
        points = [best_points(s.rankings[1], s.rankings[1], goals) for s in (once, repeated)]
        assert points[0] == points[1]


def test_other_weights_give_intervals_that_ignore_their_unit():
    random = np.random.default_rng(0)
    truth, outputs = random.integers(2, size=80), random.dirichlet([1, 1], 80)
    plain, tiny = (
        Scored(truth, outputs, [0, 1], 1, outputs[0], weights=weights).metrics(0.5, 2)
        for weights in (None, np.full(80, 1e-3))
    )
    for name in ("auc_ci", "accuracy_ci"):
        assert tiny[name] == pytest.approx(plain[name])
    assert tiny["report"]["1"]["f1-score"] == pytest.approx(plain["report"]["1"]["f1-score"])


@pytest.mark.parametrize(
    ("model_type", "hyperparameters", "reference"),
    [
        ("linear", {"alpha": 5}, linear_model.Ridge(5)),
        ("linear", {"alpha": 5, "solver": "newton-cholesky"}, linear_model.Ridge(5)),
        ("linear", {"penalty": "l1", "alpha": 0.05}, linear_model.Lasso(0.05, tol=1e-12)),
        ("logistic", {}, linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12)),
        ("svm", {}, svm.SVC(kernel="linear", tol=1e-9)),
    ],
)
def test_fits_match_scikit_learn(model_type, hyperparameters, reference):
    table = weighted(0 if model_type == "linear" else 2)
    trained = fit(table, model_type=model_type, hyperparameters=hyperparameters, **RAW)
    reference.fit(table[X], table.y, sample_weight=table.w)
    tolerance = 1e-5 if model_type == "svm" else 1e-6  # libsvm's kernel is in single precision
    expected = np.append(reference.intercept_, reference.coef_)
    assert_allclose(estimates(trained), expected, atol=tolerance)


def test_a_weighted_svm_matches_liblinear_which_keeps_double_precision():
    table = weighted(2)
    trained = fit(table, model_type="svm", hyperparameters={"fit_intercept": False}, **RAW)
    reference = svm.LinearSVC(loss="hinge", fit_intercept=False, tol=1e-9, max_iter=10**6)
    reference.set_params(random_state=0).fit(table[X], table.y, sample_weight=table.w)
    assert_allclose(estimates(trained)[-3:], reference.coef_[0], atol=1e-6)


def test_standard_errors_under_weights_that_are_not_counts():
    table = weighted()
    trained = fit(table, model_type="linear", **RAW)
    reference = sm.WLS(table.y, sm.add_constant(table[X]), table.w).fit()
    assert_allclose(estimates(trained), reference.params, rtol=1e-9)
    assert_allclose(errors(trained), reference.bse, rtol=1e-9)
    assert trained.card["summary"]["r2"] == pytest.approx(reference.rsquared)
    logit = fit(weighted(2), model_type="logistic", hyperparameters={"penalty": "none"}, **RAW)
    assert errors(logit) == [None] * 4
    assert "whole numbers" in logit.report["coefficients"]["reason"]


@pytest.mark.parametrize("model_type", ["linear", "mlp"])
def test_gradient_solvers_follow_the_heavy_rows_whatever_the_unit(model_type):
    x = np.tile(np.linspace(-1, 1, 40), 2)[:, None]
    table = frame(x, x[:, 0] * np.repeat([1, -1], 40)).assign(w=np.repeat([9e6, 1e6], 40))
    descent = {"solver": "sgd", "learning_rate": 0.1, "epochs": 300, "batch_size": 80}
    descent |= {"hidden_layers": [4], "activation": "linear"} if model_type == "mlp" else {}
    trained = fit(table, model_type=model_type, hyperparameters=descent, **RAW)
    assert_allclose(trained.report["outputs"], 0.8 * x, atol=1e-3)


def test_cross_validation_weighs_the_fits_and_the_scores():
    table, expected = weighted(), []
    trained = fit(table, model_type="linear", cv=3, **RAW)
    for train, test in KFold(3, shuffle=True, random_state=0).split(table):
        train, test = table.iloc[train], table.iloc[test]
        model = linear_model.LinearRegression().fit(train[X], train.y, train.w)
        expected.append(model.score(test[X], test.y, test.w))
    assert_allclose(trained.report["context"]["cv"]["r2"]["folds"], expected)


@pytest.mark.parametrize(
    ("weights", "fields", "mention"),
    [
        ([1, 2, None, 1], {}, "missing on line 4"),
        ([1, -2, 3, 1], {}, "-2 on line 3"),
        ([0, 0, 0, 0], {}, "0 in every"),
        (list("abab"), {}, "needs numbers"),
        ([1, 2, 3, 1], {"features": ["x", "w"]}, "in features too"),
        ([1, 2, 3, 1], {"weight": "y"}, "the target"),
    ],
)
def test_bad_weights_are_refused(weights, fields, mention):
    table = pd.DataFrame({"x": [1, 5, 2, 7], "w": weights, "y": [0.5, 1.5, 2, 4]})
    with pytest.raises(Invalid) as refusal:
        plan(table, model_type="linear", **RAW | fields)
    assert mention in refusal.value.detail


def test_weights_over_http(server):
    table = weighted(2)
    ref = server.train(table, model_type="logistic", weight="w", test_size=0)["model"]
    reply = server.post("/predict", json={"model": ref, "rows": table[X].to_dict("records")})
    chances = np.array(reply.json()["probabilities"])[:, 1]
    auc = metrics.roc_auc_score(table.y, chances, sample_weight=table.w)
    matrix = metrics.confusion_matrix(table.y, chances >= 0.5, sample_weight=table.w)
    for found in (server.json("/metrics", model=ref), evaluated(server, ref, table)):
        assert found["auc"] == pytest.approx(auc)
        assert_allclose(found["confusion_matrix"], matrix)
    best = server.json(f"/models/{ref}/thresholds")["best"]["f1"]
    f1 = metrics.f1_score(table.y, chances >= best["threshold"], sample_weight=table.w)
    assert (best["f1"], best["when_chosen"]["f1"]) == pytest.approx((f1, f1))
    plain = evaluated(server, ref, table.drop(columns="w"))
    assert plain["auc"] == pytest.approx(metrics.roc_auc_score(table.y, chances))
    assert "unweighted" in codes(plain["findings"])
    problem(server.upload(f"/models/{ref}/evaluate", table.assign(w=-1)), 422, "0 or more")
