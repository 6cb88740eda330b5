"""The mini-batch trainer, beside Keras on JAX and scikit-learn's MLP."""

import warnings
from functools import partial

from sklearn import datasets
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale

from benchmarks.big_table import timed
from benchmarks.harness import Row, alternate, ask_peer
from benchmarks.problems import make
from benchmarks.solvers import timed_fit


def compare(work, x, y, hidden, epochs, batch_size, target):
    classes, given = y.max() + 1, {"solver": "adam", "epochs": epochs, "batch_size": batch_size}
    ours = partial(timed_fit, "mlp" if hidden else "logistic", x, y, classes, **given)
    ours = partial(ours, hidden_layers=hidden) if hidden else ours
    loss = ours()[1].history[-1]["loss"]
    case = {"x": x.astype("float32"), "y": y, "held_out": None, "given": given}
    case |= {
        "sizes": [*hidden, classes if classes > 2 else 1],
        "link": "softmax" if classes > 2 else "sigmoid",
    }

    def keras():
        (fit,) = ask_peer("keras", "keras_fit.py", [case])
        assert abs(fit["history"]["loss"][-1] - loss) < 0.05
        return fit["seconds"]

    scikit = MLPClassifier(
        hidden, alpha=0, batch_size=batch_size, max_iter=epochs, n_iter_no_change=epochs
    )
    with warnings.catch_warnings(action="ignore"):
        sides = {"ours": lambda: ours()[0], "keras": keras}
        seconds = alternate(sides | {"scikit": partial(timed, partial(scikit.fit, case["x"], y))})
    yield Row(work, "Keras on JAX", seconds["ours"], seconds["keras"], "s", target)
    yield Row(work, "`MLPClassifier`", seconds["ours"], seconds["scikit"], "s", 1)


def run():
    x, y = datasets.load_iris(return_X_y=True)
    train = [i for i in range(150) if i % 10 < 7]
    yield from compare("255 × 22, 400 epochs, batch 30", *make(255, 22, 2), [], 400, 30, 10)
    yield from compare(
        "Iris, 64-64, 100 epochs, batch 1", scale(x)[train], y[train], [64, 64], 100, 1, 8
    )
    yield from compare(
        "100k × 50, 64-64, 5 epochs, batch 256", *make(100_000, 50, 2), [64, 64], 5, 256, 3
    )
