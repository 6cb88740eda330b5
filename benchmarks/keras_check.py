"""Trains fitserve and Keras from equal weights, and shows how far apart they end."""

import numpy as np

from app.learners.base import TrainingSet
from app.learners.mlp import Mlp
from app.model.arrays import Matrix
from benchmarks.harness import ask_peer
from tests.support.tables import classes_frame

OPTIMIZERS = [
    {"solver": "sgd"},
    {"solver": "sgd", "momentum": 0.9},
    {"solver": "adam"},
    {"solver": "rmsprop"},
    {"solver": "rmsprop", "momentum": 0.5},
]
MODELS = [
    (0, [], "relu"),
    (2, [], "relu"),
    (3, [8], "tanh"),
    (2, [8, 8], "relu"),
    (0, [8], "sigmoid"),
]


def matrix(x):
    return Matrix(x, np.empty((len(x), 0), np.int32), x.shape[1])


def arrays(solution):
    return [array for layer in solution.scorer.layers for array in layer[:2]]


def both_sides(classes, hidden, activation, optimizer):
    table = classes_frame(200, 5, max(classes, 2))
    x, y, weights = table.drop(columns="y").to_numpy(), table.y.to_numpy(), np.linspace(0.5, 2, 150)
    held_out = matrix(x[150:]), y[150:]
    data = TrainingSet(matrix(x[:150]), y[:150], classes, weights, held_out=lambda: held_out)
    # One batch an epoch, since the two shuffle differently.
    given = {"hidden_layers": hidden, "activation": activation, "l2": 0.01, **optimizer}
    given |= {"epochs": 50, "batch_size": 150}
    still = Mlp(**given | {"learning_rate": 1e-30}).settled(150, 0).fit(data)
    case = {"x": x[:150], "y": y[:150], "held_out": (x[150:], y[150:]), "row_weights": weights}
    case |= {"sizes": [*hidden, data.outputs], "link": still.family.link, "given": given}
    return Mlp(**given).settled(150, 0).fit(data), case | {"weights": arrays(still)}


def main():
    ours, cases = zip(*(both_sides(*m, o) for m in MODELS for o in OPTIMIZERS), strict=True)
    weights, curves = [], []
    for fit, keras in zip(ours, ask_peer("keras", "keras_fit.py", cases), strict=True):
        weights += [abs(a - b).max() for a, b in zip(arrays(fit), keras["weights"], strict=True)]
        for name, values in keras["history"].items():
            curves.append(abs(np.array([epoch[name] for epoch in fit.history]) - values).max())
    print(f"{len(cases)} fits differ by {max(weights):.1e} in weights, {max(curves):.1e} in curves")
    assert max(weights + curves) < 1e-4


if __name__ == "__main__":
    main()
