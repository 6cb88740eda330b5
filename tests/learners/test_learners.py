"""Each model type against scikit-learn at a tight tolerance."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import linear_model as sk
from sklearn.compose import make_column_transformer
from sklearn.metrics import log_loss
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from app.errors import Invalid
from app.learners.base import TrainingSet
from app.learners.registry import make_learner
from app.learners.solvers import objective, rank
from app.learners.solvers.design import Design
from app.model.arrays import Matrix
from app.model.families import SOFTMAX
from app.model.scorers.layers import Layer, Layers
from app.training.fitting import fit_rows
from tests.support.tables import churn_frame, classes_frame, codes, estimates, fit, frame, plan

TIGHT = {"tol": 1e-10, "max_iter": 100_000}


def raw_fit(table, model_type, target="y", **hyperparameters):
    fields = {"test_size": 0, "scaling": "none", "hyperparameters": hyperparameters}
    return fit(table, target, model_type=model_type, **fields)


def weights_of(reference):
    return np.c_[np.atleast_1d(reference.intercept_), np.atleast_2d(reference.coef_)].ravel()


def regression_frame(rows=200, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 5)) + random.normal(size=(rows, 1))
    return frame(x, x @ [3, 0, -2, 0, 0.5] + 4 + random.normal(size=rows))


@pytest.mark.parametrize(
    ("given", "reference"),
    [
        ({}, sk.LinearRegression()),
        ({"alpha": 30}, sk.Ridge(30)),
        ({"penalty": "l1", "alpha": 0.2}, sk.Lasso(0.2, **TIGHT)),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, sk.ElasticNet(l1_ratio=0.3, **TIGHT)),
        ({"penalty": "elasticnet", "l1_ratio": 0}, sk.Ridge(200)),
        *[({"alpha": 30, "solver": s}, sk.Ridge(30)) for s in ("lbfgs", "newton-cholesky", "saga")],
    ],
)
def test_linear(given, reference):
    table = regression_frame()
    reference.fit(table.drop(columns="y"), table.y)
    found = estimates(raw_fit(table, "linear", **given))
    np.testing.assert_allclose(
        found, weights_of(reference), atol=1e-4 if "solver" in given else 1e-7
    )


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("given", "reference"),
    [
        ({"C": 0.1}, {"C": 0.1}),
        ({"penalty": "none"}, {"C": np.inf}),
        ({"penalty": "l1", "C": 0.05}, {"C": 0.05, "l1_ratio": 1, "solver": "saga"}),
        ({"penalty": "elasticnet", "C": 0.05}, {"C": 0.05, "l1_ratio": 0.5, "solver": "saga"}),
        ({"fit_intercept": False}, {"fit_intercept": False}),
        ({"class_weight": "balanced"}, {"class_weight": "balanced"}),
        ({"class_weight": {"1": 3}}, {"class_weight": {1: 3}}),
        *[({"solver": s}, {}) for s in ("lbfgs", "newton-cg", "newton-cholesky", "sag", "saga")],
    ],
)
def test_logistic(classes, given, reference):
    table = classes_frame(classes=classes)
    x = table.drop(columns="y")
    expected = sk.LogisticRegression(**TIGHT, **reference).fit(x, table.y).predict_proba(x)
    trained = raw_fit(table, "logistic", **given)
    np.testing.assert_allclose(
        trained.report["outputs"], expected, atol=1e-4 if "solver" in given else 2e-6
    )
    assert trained.card["converged"]
    assert ("class_weight" in codes(trained.card["findings"])) == ("class_weight" in given)


def test_liblinear_is_one_versus_rest():
    table = classes_frame(classes=3)
    x = table.drop(columns="y")
    reference = OneVsRestClassifier(sk.LogisticRegression(solver="liblinear", **TIGHT))
    found = raw_fit(table, "logistic", solver="liblinear").report["outputs"]
    np.testing.assert_allclose(found, reference.fit(x, table.y).predict_proba(x), atol=1e-4)


def test_two_class_softmax_has_two_outputs():
    table = classes_frame()
    half = weights_of(sk.LogisticRegression(C=2, **TIGHT).fit(table.drop(columns="y"), table.y)) / 2
    np.testing.assert_allclose(estimates(raw_fit(table, "softmax")), np.r_[-half, half], atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("shape", [(300, 4), (40, 90)])
def test_svm(classes, shape):
    table = classes_frame(*shape, classes=classes)
    reference = OneVsRestClassifier(SVC(kernel="linear", C=0.5, tol=1e-9))
    reference.fit(table.drop(columns="y"), table.y)
    trained = raw_fit(table, "svm", C=0.5)
    expected = np.concatenate([weights_of(each) for each in reference.estimators_])
    np.testing.assert_allclose(estimates(trained), expected, atol=1e-4)
    np.testing.assert_allclose(trained.report["outputs"].sum(axis=1), 1)


@pytest.mark.parametrize("solver", ["auto", "liblinear"])
def test_svm_probabilities_are_as_good_as_logistic_ones(solver):
    table = classes_frame(1500)
    svm = fit(table, model_type="svm", hyperparameters={"solver": solver})
    assert svm.card["summary"]["log_loss"] < fit(table).card["summary"]["log_loss"] + 0.01


def badly_scaled():
    table = classes_frame(500, 2)
    return table, table.assign(x0=table.x0 * 1e3 + 1e6, x1=table.x1 * 1e-3)


@pytest.mark.parametrize(
    ("model_type", "given"), [("logistic", {}), ("logistic", {"penalty": "l1"}), ("svm", {})]
)
def test_unscaled_columns_converge_unless_stopped(model_type, given):
    _, table = badly_scaled()
    assert raw_fit(table, model_type, **given).card["converged"]
    stopped = raw_fit(table, model_type, max_iter=1, **given).card
    assert not stopped["converged"]
    assert "not_converged" in codes(stopped["findings"])


@settings(max_examples=15)
@given(st.lists(st.integers(-6, 6), min_size=3, max_size=3), st.integers(2, 3), st.integers(0, 99))
def test_units_change_no_unpenalised_fit(powers, classes, seed):
    table = classes_frame(200, 3, classes, seed, strength=0.5)
    rescaled = (table + np.array([100, 0, -7, 0])) * [*10.0 ** np.array(powers), 1]
    one, other = (
        raw_fit(t, "logistic", penalty="none").report["outputs"] for t in (table, rescaled)
    )
    np.testing.assert_allclose(one, other, atol=1e-7)


@pytest.mark.parametrize("model_type", ["linear", "logistic"])
def test_redundant_columns_change_no_prediction(model_type):
    table = classes_frame(columns=2)
    padded = raw_fit(table.assign(b=table.x0 + 2, same=0.1), model_type, penalty="none")
    plain = raw_fit(table, model_type, penalty="none")
    np.testing.assert_allclose(estimates(padded), [*estimates(plain), 0, 0], atol=1e-9)
    assert codes(padded.card["findings"])["collinear"] == ["x0", "b", "same"]


def test_more_columns_than_rows():
    table = classes_frame(10, 30)
    assert raw_fit(table, "linear").card["summary"]["r2"] == pytest.approx(1)


@pytest.mark.parametrize("penalty", ["none", "l2"])
def test_categories_are_one_hot_columns(penalty):
    table = churn_frame()
    x = pd.get_dummies(table[["age", "plan", "spend"]], drop_first=penalty == "none")
    reference = sk.LogisticRegression(
        C=1 if penalty == "l2" else np.inf, solver="newton-cg", **TIGHT
    )
    names = ["intercept", *(name.replace("_", "=") for name in x)]
    expected = dict(zip(names, weights_of(reference.fit(x, table.churn)), strict=True))
    terms = raw_fit(table, "logistic", "churn", penalty=penalty).report["coefficients"]["terms"]
    assert {t["term"]: t["estimate"] for t in terms} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_wide_category_reaches_the_optimum(classes):
    table = classes_frame(12_000, 3, classes)
    table["shop"] = [f"s{i}" for i in np.random.default_rng(0).integers(0, 3000, len(table))]
    encode = make_column_transformer((OneHotEncoder(), ["shop"]), remainder="passthrough")
    x = encode.fit_transform(table.drop(columns="y"))
    expected = sk.LogisticRegression(solver="newton-cg", **TIGHT).fit(x, table.y).predict_proba(x)
    trained = fit(table, task="classification", test_size=0, scaling="none", max_levels=5000)
    np.testing.assert_allclose(trained.report["outputs"], expected, atol=1e-3)
    assert trained.card["summary"]["log_loss"] == pytest.approx(log_loss(table.y, expected), 1e-5)


@pytest.mark.parametrize(
    ("model_type", "given", "mention"),
    [
        ("logistic", {"pnalty": "l1"}, "Did you mean 'penalty'"),
        ("logistic", {"alpha": 1}, "belongs to 'linear'"),
        ("auto", {"alpha": 1}, "belongs to 'linear'"),
        ("logistic", {"C": 2, "penalty": "none"}, "'C' has no effect"),
        ("logistic", {"l1_ratio": 0.5}, "elasticnet"),
        ("logistic", {"C": -1}, "'C' can't take -1"),
        ("logistic", {"penalty": "l1", "solver": "lbfgs"}, "'saga'"),
        ("logistic", {"class_weight": {"7": 2}}, "the classes are 0, 1"),
        ("linear", {"max_iter": 5}, "solved directly"),
        ("svm", {"penalty": "l1"}, "belongs to"),
    ],
)
def test_hyperparameters_that_would_be_ignored_are_refused(model_type, given, mention):
    with pytest.raises(Invalid, match=mention):
        raw_fit(classes_frame(), model_type, **given)


def hard_tables():
    random = np.random.default_rng(0)
    table = classes_frame(150_000, 20, strength=0.3)
    flag = np.zeros(len(table))
    flag[random.choice(len(table), 12)] = 1
    yield "sorted", table.sort_values(["y", "x0"])
    yield "rare class", table.assign(y=table.x0 + random.logistic(size=len(table)) > 9)
    yield "rare flag", table.assign(x1=flag * 100, x2=random.standard_cauchy(len(table)))
    yield (
        "rare levels",
        table.assign(shop=random.geometric(0.4, len(table)).astype(str) + np.array("s")),
    )
    yield (
        "nearly separate",
        table.assign(y=table.x0 + table.x1 + random.normal(0, 1e-3, len(table)) > 0),
    )
    yield "rare third class", table.assign(y=np.where(flag, 2, table.y))


@pytest.mark.parametrize("table", [pytest.param(table, id=name) for name, table in hard_tables()])
def test_large_fits_reach_the_optimum(table):
    x = pd.get_dummies(table.drop(columns="y")).to_numpy(float)
    reference = sk.LogisticRegression(C=100, solver="newton-cholesky", tol=1e-12, max_iter=500).fit(
        x, table.y
    )
    best = (
        log_loss(table.y, reference.predict_proba(x), normalize=False)
        + (reference.coef_**2).sum() / 200
    )
    trained = raw_fit(table, "logistic", C=100)
    ours = (
        trained.card["summary"]["log_loss"] * len(x)
        + (trained.model.scorer.layers[0].weights ** 2).sum() / 200
    )
    assert trained.card["converged"]
    assert ours <= best * (1 + 1e-8)


def test_large_least_squares_keeps_its_digits():
    x = np.random.default_rng(0).uniform(1, 2, 100_000)
    for degree in (2, 4, 7):  # by the Gram matrix, then with refinement, then by QR
        powers = x[:, None] ** np.arange(1, degree + 1)
        trained = fit(frame(powers, 1 + powers.sum(axis=1)), model_type="linear", test_size=0)
        np.testing.assert_allclose(estimates(trained), 1, rtol=1e-7)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("dense", "blocks", "alpha"), [(2, 30, 1), (1100, 2, 1), (1100, 0, 1e-9)], ids=str
)
def test_a_wide_ridge_is_exact_and_knows_its_memory(dense, blocks, alpha, weighted, intercept):
    random, rows = np.random.default_rng(0), 3000 if dense == 2 else 60
    codes = random.integers(50, size=(rows, blocks)) + dense + 50 * np.arange(blocks)
    matrix = Matrix(random.normal(3, size=(rows, dense)), codes, dense + 50 * blocks)
    y, weights = random.normal(5, size=rows), random.uniform(1, 3, rows) if weighted else None
    data = TrainingSet(matrix, y, row_weights=weights, given_weights=weights)
    learner = make_learner("linear", {"alpha": alpha, "fit_intercept": intercept})
    tracemalloc.start()
    (layer,) = learner.fit(data).scorer.layers
    used = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert used / 2 < learner.memory(data.shape) < 2 * used
    solver = "cholesky" if alpha == 1 else "svd"
    reference = sk.Ridge(alpha, fit_intercept=intercept, solver=solver)
    reference.fit(matrix.expanded(), y, weights)
    np.testing.assert_allclose(
        np.append(layer.bias, layer.weights), weights_of(reference), atol=1e-7
    )


def test_a_softmax_of_many_levels_has_the_same_hessian_by_pairs_of_classes(monkeypatch):
    random = np.random.default_rng(0)
    matrix = Matrix(random.normal(size=(500, 1)), random.integers(1, 40, (500, 1), np.int32), 40)
    design = Design(matrix, True, None, random.integers(4, size=500), random.uniform(1, 3, 500))
    loss, point = objective.Objective(SOFTMAX, design, 4, 1), random.normal(size=164)
    monkeypatch.setattr(objective, "_MOST_DENSE_WORK", 0)
    monkeypatch.delattr(objective.Objective, "_products")
    slopes = [(loss(point + x)[1] - loss(point - x)[1]) / 2e-5 for x in 1e-5 * np.eye(164)]
    np.testing.assert_allclose(loss.hessian(point), slopes, atol=1e-6)


def test_a_start_that_is_far_wrong_on_some_rows_needs_few_hessians(monkeypatch):
    random = np.random.default_rng(0)
    x = random.normal(size=(900, 300)) ** 3 * (random.random((900, 300)) < 0.01)
    x, y = x / x.std(axis=0), random.integers(2, size=900)
    data = TrainingSet(Matrix(x, np.empty((900, 0), np.int32), 300), y, 2)
    learner, made, hessian = make_learner("logistic", {}), [], objective.Objective.hessian
    near = Layers([Layer(random.normal(scale=3, size=(300, 1)), np.zeros(1))])
    monkeypatch.setattr(objective.Objective, "hessian", lambda *x: made.append(1) or hessian(*x))
    (layer,) = learner.fit(replace(data, near=near)).scorer.layers
    assert len(made) < 15
    reference = sk.LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(x, y)
    np.testing.assert_allclose(
        np.append(layer.bias, layer.weights), weights_of(reference), atol=1e-5
    )


def test_a_plain_fit_of_few_rows_needs_no_product_of_all_its_columns():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(30, 2000)), random.normal(size=30)
    data = TrainingSet(Matrix(x, np.empty((30, 0), np.int32), 2000), y)
    tracemalloc.start()
    solution = make_learner("linear", {}).fit(data)
    used = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert used < 20 * x.nbytes
    kept = np.setdiff1d(np.arange(2000), solution.aliased)
    assert len(kept) == 29
    (layer,), reference = solution.scorer.layers, sk.LinearRegression().fit(x[:, kept], y)
    np.testing.assert_allclose(np.append(layer.bias, layer.weights[kept]), weights_of(reference))


@pytest.mark.parametrize("gap", [0, 1e-3, 1e-7])
def test_a_large_collinear_fit_takes_the_slow_qr_only_where_it_must(monkeypatch, gap):
    table = regression_frame(3000)
    table["near"] = table.x0 + gap * np.random.default_rng(1).normal(size=3000)
    table["sum"] = table.x1 + table.x2
    exact = raw_fit(table, "linear")
    monkeypatch.setattr(rank, "_CHEAP_QR", 0)
    if gap != 1e-7:
        monkeypatch.delattr(rank, "_own_qr_factor")
    quick = raw_fit(table, "linear")
    assert ("near" in codes(quick.card["findings"])["collinear"]) == (gap == 0)
    pairs = zip(*(x.report["coefficients"]["terms"] for x in (quick, exact)), strict=True)
    for found, expected in pairs:
        for name in ("estimate", "std_error"):
            assert found[name] == (expected[name] and pytest.approx(expected[name], rel=1e-7))


@pytest.mark.parametrize("classes", [2, 3])
def test_a_start_near_the_optimum_changes_no_fit(classes):
    planned = plan(classes_frame(classes=classes), model_type="logistic")
    fitted = fit_rows(planned, planned.learner(), planned.split.train)
    some = fitted.data.take(np.arange(100))
    cold, warm = (fitted.learner.fit(replace(some, near=x)) for x in (None, fitted.model.scorer))
    np.testing.assert_allclose(*(x.scorer.scores(some.matrix) for x in (cold, warm)), atol=1e-7)


def test_many_rows_of_levels_alone_without_an_intercept():
    random = np.random.default_rng(0)
    codes = random.integers(20, size=(30_000, 3), dtype=np.int32) + np.int32([0, 20, 40])
    matrix = Matrix(np.empty((len(codes), 0)), codes, 60)
    y = (random.normal(size=60)[codes].sum(axis=1) > random.logistic(size=len(codes))).astype(int)
    learner = make_learner("logistic", {"fit_intercept": False}).settled(len(y), 0)
    found = learner.fit(TrainingSet(matrix, y, 2)).scorer.layers[0].weights
    expected = sk.LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    np.testing.assert_allclose(found.T, expected.fit(matrix.expanded(), y).coef_, atol=1e-5)
