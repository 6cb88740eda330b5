"""The default solvers on a ready matrix, beside scikit-learn and glum."""

import time

import numpy as np
from sklearn.svm import SVC

from app.learners.base import TrainingSet
from app.learners.registry import make_learner
from app.model.arrays import Matrix
from benchmarks.harness import Row, alternate, ask_peer
from benchmarks.problems import make, objective

# sag, saga and liblinear are several times slower than these at such sizes.
SCIKIT = ["scikit-learn lbfgs", "scikit-learn newton-cg", "scikit-learn newton-cholesky"]
BINARY = [*SCIKIT, "glum irls-ls", "glum lbfgs"]
CASES = [
    ("Logistic, 1M × 50", "logistic", (1_000_000, 50, 2), BINARY, 5),
    ("Logistic, 1M × 50, correlated", "logistic", (1_000_000, 50, 2, 0.9), BINARY, 5),
    ("Logistic, 100k × 300", "logistic", (100_000, 300, 2), BINARY, 2),
    ("Logistic, 100k × 300, correlated", "logistic", (100_000, 300, 2, 0.9), BINARY, 2),
    ("Softmax, 200k × 50, 10 classes", "softmax", (200_000, 50, 10), SCIKIT, 2),
    ("Least squares, 1M × 50", "linear", (1_000_000, 50, 0), ["LinearRegression"], 10),
]


def timed_fit(model_type, x, y, classes, **given):
    """As training calls it: the encoder's matrix is stored by column."""
    matrix = Matrix(np.asfortranarray(x), np.empty((len(x), 0), np.int32), x.shape[1])
    learner = make_learner(model_type, given).settled(len(x), 0)
    start = time.perf_counter()
    fit = learner.fit(TrainingSet(matrix, y, classes))
    return time.perf_counter() - start, fit


def compare(work, model_type, shape, peers, target):
    (x, y), classes = make(*shape), shape[2]
    first = ask_peer("sklearn", "solvers_fit.py", (shape, peers))
    fastest = min(first, key=first.get)
    layer = timed_fit(model_type, x, y, classes)[1].scorer.layers[0]
    best = min(value for _, value in first.values())
    assert objective(x, y, layer.weights, layer.bias, classes) <= best * (1 + 1e-8)
    seconds = alternate(
        {
            "ours": lambda: min(timed_fit(model_type, x, y, classes)[0] for _ in range(2)),
            "theirs": lambda: ask_peer("sklearn", "solvers_fit.py", (shape, [fastest]))[fastest][0],
        }
    )
    return Row(work, fastest, *seconds.values(), "s", target)


def run():
    for case in CASES:
        yield compare(*case)
    x, y = make(200_000, 50, 2)
    seconds, fit = timed_fit("svm", x, y, 2)
    assert fit.converged
    start = time.perf_counter()
    SVC(kernel="linear").fit(x[:20_000], y[:20_000])
    yield Row(
        "SVM, 200k × 50", "`SVC`, on a tenth of the rows", seconds, time.perf_counter() - start, "s"
    )
