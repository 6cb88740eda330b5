"""Boosted trees, beside scikit-learn's own."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from app.errors import Invalid
from app.model.arrays import Part
from app.training.fitting import fit_rows
from app.training.progress import Progress
from app.training.train import train
from tests.support.flexible import curved_frame, predict
from tests.support.tables import classes_frame, fit, frame, plan

ONE_MODEL = {"early_stopping": False, "max_iter": 15, "learning_rate": 0.2, "max_features": 0.6}
ONE_MODEL |= {"min_samples_leaf": 3, "l2_regularization": 0}


def table_for(kind, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(400, 4)).round(1)
    signal = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2]
    targets = {
        "gaussian": 1000 + 50 * signal + random.normal(size=400),
        "poisson": random.poisson(3 * np.exp(signal / 2)),
        "gamma": random.gamma(4, np.exp(signal / 2)),
        "two": np.where(signal + random.logistic(size=400) > 0, "a", "b"),
        "three": np.array(list("abc"))[np.digitize(signal + random.normal(size=400), [-1, 1])],
    }
    return frame(x, targets[kind]).assign(w=random.uniform(0.5, 3, 400))


@pytest.mark.parametrize("leaves", [2, 8, 9, 33, 64])
@pytest.mark.parametrize("kind", ["gaussian", "poisson", "gamma", "two", "three"])
def test_one_model_equals_scikit_learns(kind, leaves):
    table, options = table_for(kind, leaves), ONE_MODEL | {"max_leaf_nodes": leaves}
    x, has_classes = table.filter(like="x"), kind in ("two", "three")
    given = options if has_classes else options | {"family": kind}
    fields = {"exclude": ["w"], "test_size": 0, "scaling": "none"}
    task = "classification" if has_classes else "regression"
    p = plan(table, model_type="trees", task=task, hyperparameters=given, **fields)
    fitted = fit_rows(p, p.learner(), p.split.train)
    if has_classes:
        theirs = HistGradientBoostingClassifier(**options, random_state=0).fit(x, table.y)
        expected = theirs.predict_proba(x)
    else:
        # Its slopes are 32-bit, so a tie between splits would break another way in other units.
        shift, scale = (
            (table.y.mean(), table.y.std(ddof=0)) if kind == "gaussian" else (0, table.y.mean())
        )
        loss = "squared_error" if kind == "gaussian" else kind
        theirs = HistGradientBoostingRegressor(loss, **options, random_state=0)
        expected = theirs.fit(x, (table.y - shift) / scale).predict(x)[:, None] * scale + shift
    np.testing.assert_allclose(fitted.model.outputs(fitted.data.matrix), expected, rtol=1e-6)


@pytest.mark.parametrize("weights", [np.linspace(0.5, 1.5, 400), np.tile([0.5, 1.5], 200)])
def test_a_weighted_model_equals_scikit_learns(weights):
    table, fresh = classes_frame(400).assign(w=weights), classes_frame(seed=1).iloc[:, :4]
    options = ONE_MODEL | {"max_leaf_nodes": 8, "max_bins": 20}
    fields = {"weight": "w", "test_size": 0, "scaling": "none"}
    trained = fit(table, model_type="trees", hyperparameters=options, **fields)
    theirs = HistGradientBoostingClassifier(**options, random_state=0)
    expected = theirs.fit(table.iloc[:, :4], table.y, weights).predict_proba(fresh)
    np.testing.assert_allclose(predict(trained.model, fresh)["probabilities"], expected, rtol=1e-6)


def test_a_share_follows_the_rows_path():
    p = plan(table_for("gaussian", 0), model_type="trees", exclude=["w"], hyperparameters=ONE_MODEL)
    fitted = fit_rows(p, p.learner(), p.split.train)
    (trees,), matrix = fitted.model.scorer.members, fitted.data.matrix[:20]
    forest, expected = trees.forest, np.zeros((4, 20))

    def mean(tree, first, end):
        return np.average(forest.values[tree, first:end], weights=forest.counts[tree, first:end])

    for row, values in enumerate(matrix.dense):
        for tree, spans in enumerate(forest.spans):
            nodes = {(first, end): node for node, (first, _, end) in enumerate(spans)}
            reach = spans[0, 0], spans[0, 2]
            while reach in nodes:
                feature, middle = forest.features[tree, nodes[reach]], spans[nodes[reach], 1]
                goes_right = values[feature] > forest.thresholds[tree, nodes[reach]]
                before, reach = reach, (middle, reach[1]) if goes_right else (reach[0], middle)
                expected[feature, row] += mean(tree, *reach) - mean(tree, *before)
    shares = trees.explainer([Part([i], [i]) for i in range(4)], np.zeros(4)).shares(matrix)
    np.testing.assert_allclose(shares[:, :, 0].T, expected, atol=1e-12)


def test_a_monotonic_column_only_raises_the_positive_class():
    table = table_for("two", 1).drop(columns="w")
    given = {"monotonic_cst": {"X0": 1}, "max_iter": 40}
    model = fit(table, model_type="trees", hyperparameters=given, positive_class="a").model
    rows = [[x, 0.5, 0.5, 0] for x in np.linspace(-3, 3, 50)]
    chances = np.array(predict(model, rows)["probabilities"])[:, 0]
    assert (np.diff(chances) >= 0).all() and chances[-1] > chances[0] + 0.05
    with pytest.raises(Invalid, match="'nothing'"):
        fit(table, model_type="trees", hyperparameters={"monotonic_cst": {"nothing": 1}})


def test_many_levels_of_noise_are_not_learned_by_heart():
    table = curved_frame(1500)
    noisy = table.assign(shop=[f"s{i}" for i in np.random.default_rng(0).integers(0, 250, 1500)])
    plain, with_shops = (fit(x, model_type="trees").card["summary"]["rmse"] for x in (table, noisy))
    assert with_shops < 1.06 * plain


def test_the_live_curve_is_the_history_and_ends_at_the_models_loss():
    p = plan(curved_frame(500), model_type="trees", hyperparameters=ONE_MODEL)
    trained = train(p, progress := Progress())
    assert progress.epochs == trained.report["history"]
    assert [epoch["epoch"] for epoch in progress.epochs] == list(range(1, 16))
    assert progress.epochs[-1]["val_loss"] == pytest.approx(trained.card["summary"]["mse"])


@pytest.mark.parametrize("leaves", [2, 12, 64])
def test_a_row_ends_in_the_same_leaves_among_any_number_of_rows(leaves):
    options = ONE_MODEL | {"max_leaf_nodes": leaves, "max_iter": 20}
    p = plan(table_for("three", leaves), model_type="trees", hyperparameters=options)
    fitted = fit_rows(p, p.learner(), p.split.train)
    trees = fitted.model.scorer.members[0]
    forest = type(trees.forest).joined([trees.forest] * 20)  # more than one group of trees
    features = trees.ratings.features(fitted.data.matrix[:130])
    alone = np.vstack([forest.sums(features[:, [row]], 3) for row in range(130)])
    for rows in (0, 3, 5, 64, 65, 130):
        np.testing.assert_allclose(forest.sums(features[:, :rows], 3), alone[:rows], atol=1e-9)


@pytest.mark.parametrize("digits", ["%.15g", "%.12g"])
def test_a_table_that_is_saved_with_fewer_digits_gets_the_same_answers(digits):
    random = np.random.default_rng(0)
    x = random.integers(600, size=(4000, 2)) / 12  # more values than bins, and each recurs
    table = frame(x, np.sin(x).sum(axis=1) + random.normal(size=len(x)))
    model = fit(table, model_type="trees", hyperparameters={"max_iter": 20}).model
    saved = np.char.mod(digits, x).astype(float)
    assert (saved != x).any()
    assert (
        predict(model, saved.tolist())["predictions"] == predict(model, x.tolist())["predictions"]
    )
