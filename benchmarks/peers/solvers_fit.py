"""Times scikit-learn's and glum's solvers on one problem, at their default tolerances."""

import pickle
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression

sys.path.append(str(Path(__file__).parents[1]))
from problems import make, objective


def estimator(name, rows):
    library, _, solver = name.partition(" ")
    if library == "LinearRegression":
        return LinearRegression()
    if library == "glum":
        return GeneralizedLinearRegressor(
            family="binomial", alpha=1 / rows, l1_ratio=0, solver=solver
        )
    return LogisticRegression(solver=solver)


def timed(name, x, y, classes):
    start = time.perf_counter()
    fitted = estimator(name, len(y)).fit(x, y)
    seconds = time.perf_counter() - start
    return seconds, objective(x, y, np.transpose(fitted.coef_), fitted.intercept_, classes)


file = Path(sys.argv[1])
shape, names = pickle.loads(file.read_bytes())
x, y = make(*shape)
with warnings.catch_warnings(action="ignore"):
    for name in names:  # the first call pays for lazy imports
        timed(name, x[:2000], y[:2000], shape[2])
    # Each gets the memory order that suits it.
    results = {
        name: min(timed(name, each, y, shape[2]) for each in (x, np.asfortranarray(x)))
        for name in names
    }
file.write_bytes(pickle.dumps(results))
