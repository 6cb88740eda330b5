"""Tables with more columns than rows, in this process: reading them, and a ridge fit."""

import tracemalloc
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from app.learners.solvers.design import indicators
from app.training.fitting import fit_rows
from benchmarks.big_table import peak_memory, timed
from benchmarks.harness import WORK, Row, alternate
from benchmarks.servers import fitserve, train
from tests.support.tables import as_bytes, frame, plan, read


def ridge(name, table, served):
    planned = plan(table)
    fitted = fit_rows(planned, planned.learner(), planned.split.train)
    data, learner = fitted.data, fitted.learner
    x = indicators(data.matrix) if data.matrix.codes.shape[1] else data.matrix.dense
    exact = Ridge(tol=1e-12).fit(x, data.target).coef_
    np.testing.assert_allclose(fitted.model.scorer.layers[0].weights[:, 0], exact, atol=1e-7)
    sides = {"ours": partial(learner.fit, data), "`Ridge`": partial(Ridge().fit, x, data.target)}
    if sparse.issparse(x):  # where it iterates, and by default stops at four digits
        sides["`Ridge`, at our tolerance"] = partial(Ridge(tol=1e-12).fit, x, data.target)
    seconds = alternate({name: partial(timed, side) for name, side in sides.items()}, 7)
    for peer in list(sides)[1:]:
        yield Row(f"Ridge on {name}", peer, seconds["ours"], seconds[peer], "s", 1)

    tracemalloc.start()
    learner.fit(data)
    used, expected = tracemalloc.get_traced_memory()[1], learner.memory(data.shape)
    tracemalloc.stop()
    assert used / 2 < expected < 2 * used, (used, expected)
    yield Row("The fit's memory", "our estimate", used / 2**20, expected / 2**20, "MB")
    table.to_csv(file := WORK / "wide.csv", index=False)
    job = partial(train, served, file, hyperparameters='{"penalty": "l2"}')
    yield Row("The server's peak memory", "", peak_memory(served.process, job), 600, "MB", 1)
    yield Row("The whole job", "", timed(job), None, "s")


def run():
    random = np.random.default_rng(0)
    numbers = frame(random.normal(size=(100, 9999)).round(4), random.normal(size=100))
    levels = frame(np.char.add("l", random.integers(100, size=(5000, 60)).astype(str)), 0)
    levels["y"] = random.normal(size=5000)
    seconds = alternate({"ours": partial(timed, partial(read, as_bytes(numbers)))})["ours"]
    yield Row("Reading 100 × 9,999, for each column", "", seconds / 10, 0.2, "ms", 1)
    for name, table in (("5,000 rows of 60 × 100 levels", levels), ("100 × 9,999", numbers)):
        with fitserve(core=None) as served:
            yield from ridge(name, table, served)
