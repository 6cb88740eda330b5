"""The training benchmarks' data. The peers import this too, so it needs only numpy."""

import numpy as np


def make(rows, columns, classes, correlation=0.0):
    """Standardised columns, each correlated with the one before. No classes means a number."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns))
    for i in range(1, columns if correlation else 0):
        x[:, i] = correlation * x[:, i - 1] + np.sqrt(1 - correlation**2) * x[:, i]
    scores = x @ random.normal(size=(columns, classes or 1)) * 1.2 / np.sqrt(columns)
    if not classes:
        return x, scores[:, 0] + random.normal(size=rows)
    return x, (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def objective(x, y, weights, bias, classes):
    """The squared error; or the log loss with the l2 penalty at C = 1."""
    scores = x @ np.reshape(weights, (x.shape[1], -1)) + bias
    if not classes:
        return float(((scores[:, 0] - y) ** 2).sum())
    scores = np.c_[np.zeros(len(y)), scores] if classes == 2 else scores
    losses = np.logaddexp.reduce(scores, axis=1) - scores[np.arange(len(y)), y]
    return float(losses.sum() + np.sum(weights**2) / 2)
