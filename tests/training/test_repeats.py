"""Whole weights against repeated rows, for the learners that draw rows into folds or batches."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from app.features.fitting import encode
from tests.support.tables import fit, frame, plan


def fine(classes, rows=150):
    random = np.random.default_rng(2)
    x = random.normal(size=(rows, 3))
    y = np.sin(2 * x[:, 0]) + x[:, 1] + random.normal(size=rows) / 2
    table = frame(x, np.array(list("lmh"))[np.digitize(y, [0, 1][: classes - 1])] if classes else y)
    return table.assign(kind=random.choice(list("abc"), rows), w=random.integers(1, 4, rows))


def counted():
    """A table of counts: few distinct rows, each of which stands for many."""
    cells = pd.MultiIndex.from_product([list("abc"), list("xy"), [0, 1]], names=["p", "q", "y"])
    table = cells.to_frame(index=False)
    return table.assign(w=np.where((table.p == "a") ^ (table.q == "x") == table.y, 90, 10))


def answers(trained, table):
    planned, model = plan(table, exclude=["w"], test_size=0), trained.model
    matrix = encode(model.encoder, planned.features, np.arange(len(table)))
    outputs = model.outputs(matrix)
    return np.c_[outputs, model.intervals(matrix, outputs, 0.9)] if model.errors else outputs


def both_ways(table, **fields):
    repeated = table.loc[table.index.repeat(table.w)]
    return (
        answers(fit(table, weight="w", test_size=0, **fields), table),
        answers(fit(repeated, exclude=["w"], test_size=0, **fields), table),
    )


@pytest.mark.parametrize(
    ("model_type", "classes", "hyperparameters"),
    [
        ("auto", 0, {}),
        ("additive", 3, {}),
        ("trees", 2, {"class_weight": "balanced"}),
        ("svm", 3, {}),
        ("mlp", 2, {"hidden_layers": [4], "epochs": 5, "early_stopping": True}),
        ("linear", 0, {"solver": "sgd", "epochs": 5}),
    ],
)
def test_a_weight_of_2_is_a_repeated_row(model_type, classes, hyperparameters):
    found = both_ways(fine(classes), model_type=model_type, hyperparameters=hyperparameters)
    assert_allclose(*found, atol=1e-6)


def test_one_heavy_row_is_a_repeated_row():
    table = fine(0).assign(w=[2, *[1] * 149])
    assert_allclose(*both_ways(table, model_type="additive"), atol=1e-6)


def test_a_table_of_counts_is_learned_as_the_rows_that_it_counts():
    once, repeated = both_ways(table := counted(), model_type="auto")
    assert_allclose(once, repeated, atol=1e-6)
    assert_allclose(once[np.arange(len(table)), table.y], table.w / 100, atol=0.03)


def test_copies_of_rows_leave_the_intervals_honest():
    table, fresh = fine(0, 1500).iloc[:300], fine(0, 1500).iloc[300:]
    trained = fit(pd.concat([table] * 3), model_type="trees", exclude=["w"], test_size=0)
    _, low, high = answers(trained, fresh).T
    assert 0.86 < np.mean((low <= fresh.y) & (fresh.y <= high)) < 0.96
