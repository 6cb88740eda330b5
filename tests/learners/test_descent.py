"""The mini-batch trainer and the neural network."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from sklearn import datasets
from sklearn.metrics import log_loss

from app.errors import Invalid
from app.learners.solvers import minibatch
from app.learners.solvers.backprop import Trainee
from app.learners.solvers.optimizers import OPTIMIZERS
from app.model.arrays import Matrix
from app.model.families import FAMILIES
from app.model.scorers.layers import Layers
from tests.support.tables import churn_frame, classes_frame, codes, estimates, fit, frame, plan


@pytest.mark.parametrize("hidden", [[], [5, 4]])
@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid", "linear"])
@pytest.mark.parametrize(("link", "outputs"), [("identity", 1), ("sigmoid", 1), ("softmax", 3)])
def test_gradients_match_finite_differences(hidden, activation, link, outputs):
    random = np.random.default_rng(0)
    x, truth, weights = random.normal(size=(9, 3)), np.arange(9) % max(outputs, 2), random.random(9)
    family = FAMILIES[link]
    trainee = Trainee([3, *hidden, outputs], activation, family, l2=0.1)

    def served_loss(parameters):
        trainee.parameters[:] = parameters
        network = Layers(trainee.served_layers())
        out = family.outputs(network.scores(Matrix(x, np.empty((9, 0), int), 3)))
        losses = (out[:, 0] - truth) ** 2 if link == "identity" else -np.log(out[range(9), truth])
        return np.mean(weights * losses) + 0.1 * sum((a.weights**2).sum() for a in network.layers)

    point = random.normal(size=len(trainee.parameters)) / 2
    expected, loss = approx_fprime(point, served_loss, 1e-7), served_loss(point)
    batch = np.c_[x, np.ones(9)]
    scores = trainee.forward(batch)
    penalty = trainee.backward(batch, scores, trainee.goals(truth), weights)
    np.testing.assert_allclose(trainee.gradient, expected, atol=1e-5)
    assert np.mean(weights * family.loss(scores, truth)) + penalty == pytest.approx(loss)


@pytest.mark.parametrize(
    ("name", "momentum"), [("sgd", 0), ("sgd", 0.9), ("rmsprop", 0), ("rmsprop", 0.5), ("adam", 0)]
)
def test_optimizers_follow_their_published_rules(name, momentum):
    gradients = np.random.default_rng(0).normal(size=(30, 4)) * [1, 1e3, 1e-3, 1e-7]
    optimizer, rate = OPTIMIZERS[name](np.ones(4), 0.05, momentum), 0.05
    w, m, v = np.ones(4), 0, 0
    for t, g in enumerate(gradients, 1):
        if name == "sgd":
            m = momentum * m - rate * g
            w = w + m
        elif name == "rmsprop":
            v = 0.9 * v + 0.1 * g**2
            m = momentum * m + rate * g / np.sqrt(v + 1e-7)
            w = w - m
        else:
            m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
            w = w - rate * np.sqrt(1 - 0.999**t) / (1 - 0.9**t) * m / (np.sqrt(v) + 1e-7)
        optimizer.step(g.copy())
        np.testing.assert_allclose(optimizer.parameters, w, rtol=1e-11)


@pytest.mark.parametrize(
    ("model_type", "classes", "given"),
    [
        ("linear", 3, {"alpha": 50}),
        ("linear", 3, {"fit_intercept": False}),
        ("logistic", 2, {"C": 0.05, "class_weight": {"1": 2}}),
        ("logistic", 3, {"C": 0.05}),
        ("softmax", 2, {"C": 0.05}),
    ],
)
def test_full_batch_descent_reaches_the_exact_solver_s_optimum(model_type, classes, given):
    table = classes_frame(classes=classes)
    descent = {
        "solver": "sgd",
        "epochs": 500,
        "batch_size": 9999,
        "momentum": 0.9,
        "learning_rate": 0.1,
    }
    exact, descended = (
        fit(table, model_type=model_type, hyperparameters=each) for each in (given, given | descent)
    )
    np.testing.assert_allclose(estimates(descended), estimates(exact), atol=1e-6)
    assert descended.card["converged"]


def test_the_history_ends_at_the_served_model_s_loss():
    trained = fit(
        churn_frame(), "churn", model_type="mlp", hyperparameters={"epochs": 5, "l2": 0.01}
    )
    report, layers = trained.report, trained.model.scorer.layers
    penalty = 0.01 * sum((layer.weights**2).sum() for layer in layers)
    last = report["history"][-1]
    assert last["val_loss"] == pytest.approx(
        log_loss(report["truth"], report["outputs"]) + penalty, 1e-5
    )
    assert (last["epoch"], last["val_accuracy"]) == (5, trained.card["summary"]["accuracy"])
    assert "not_converged" in codes(trained.card["findings"])


def test_a_seed_repeats_exactly(monkeypatch):
    def outputs(**given):
        given = {"epochs": 3} | given
        return fit(churn_frame(), "churn", model_type="mlp", hyperparameters=given).report[
            "outputs"
        ]

    first = outputs()
    assert (first != outputs(seed=1)).all()
    monkeypatch.setattr(minibatch, "_LARGEST_EXPANSION", 0)
    monkeypatch.setattr(minibatch, "_CHUNK_CELLS", 3000)
    assert (first == outputs(seed=0)).all()


def test_early_stopping_restores_the_best_weights_and_never_sees_held_out_rows():
    table, fields = classes_frame(300, 20, strength=0.2), {"model_type": "mlp", "stratify": False}
    stopped = fit(table, **fields, hyperparameters={"early_stopping": 7})
    history, best = pd.DataFrame(stopped.report["history"]), stopped.card["iterations"]
    assert (history.stopping_loss.argmin() + 1, len(history)) == (best, best + 7)
    assert stopped.card["summary"]["log_loss"] == pytest.approx(history.val_loss[best - 1], 1e-5)
    table.loc[plan(table, **fields).split.test, "y"] ^= 1
    flipped = fit(table, **fields, hyperparameters={"early_stopping": 7})
    assert (flipped.report["outputs"] == stopped.report["outputs"]).all()


def test_initial_weights_point_towards_the_positive_class():
    table = classes_frame(columns=1)
    given = {"initial_weights": {"weights": [4], "bias": 1}, "epochs": 1, "learning_rate": 1e-12}
    trained = fit(table, scaling="none", positive_class=0, hyperparameters=given)
    assert estimates(trained) == pytest.approx([1, 4])
    assert trained.card["hyperparameters"]["solver"] == "adam"


@pytest.mark.parametrize("rows", [300, 30_000])
def test_the_default_network_learns_prices_in_dollars(rows):
    random = np.random.default_rng(0)
    area, age = random.uniform(500, 4000, rows), random.uniform(0, 80, rows)
    price = 50_000 + area * (150 - age) + 90 * (age - 40) ** 2 + random.normal(0, 10_000, rows)
    trained = fit(frame(np.c_[area, age], price), model_type="mlp")
    assert trained.card["summary"]["r2"] > 0.97
    kept = trained.report["history"][trained.card["iterations"] - 1]
    assert kept["val_loss"] == pytest.approx(trained.card["summary"]["mse"], 1e-4)


def test_the_default_network_on_digits_and_circles(server):
    digits = frame(*datasets.load_digits(return_X_y=True))
    circles = frame(*datasets.make_circles(1000, noise=0.1, factor=0.5, random_state=0))
    assert (
        server.train(digits, model_type="mlp", task="classification")["summary"]["accuracy"] > 0.95
    )
    assert server.train(circles, model_type="mlp")["summary"]["accuracy"] > 0.95
    assert server.train(circles, model_type="logistic")["summary"]["accuracy"] < 0.6


@pytest.mark.parametrize("solver", ["sgd", "adam", "rmsprop"])
@pytest.mark.parametrize("model_type", ["linear", "logistic", "softmax", "mlp"])
def test_divergence_fails_with_advice(model_type, solver):
    given = {"solver": solver, "learning_rate": 1e6}
    with pytest.raises(Invalid, match=r"diverged.*Lower learning_rate"):
        fit(classes_frame(), model_type=model_type, hyperparameters=given)


@pytest.mark.parametrize(
    ("model_type", "given", "mention"),
    [
        ("logistic", {"l2": 0.1, "C": 1}, "replaces"),
        ("linear", {"l2": 0.1, "alpha": 1}, "replaces"),
        ("logistic", {"epochs": 5, "solver": "lbfgs"}, "'epochs' has no effect"),
        ("logistic", {"epochs": 5, "max_iter": 5}, "'max_iter' has no effect"),
        ("logistic", {"solver": "adam", "momentum": 0.9}, "'sgd'"),
        ("logistic", {"solver": "sgd", "penalty": "l1"}, "can't fit"),
        ("logistic", {"initial_weights": {"weights": [1]}}, "one weight for each"),
        ("logistic", {"hidden_layers": [3]}, "belongs to 'mlp'"),
        ("svm", {"epochs": 5}, "belongs to"),
        ("mlp", {"hidden_layers": [10**6, 10**6]}, "memory.*hidden_layers"),
    ],
)
def test_refusals(model_type, given, mention):
    with pytest.raises(Invalid, match=mention):
        fit(classes_frame(), model_type=model_type, hyperparameters=given)
