"""Whole weights against repeated rows, for the learners that draw rows into folds or batches."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from app.features.fitting import encode
from app.training.fitting import fit_rows
from tests.support.server import problem
from tests.support.tables import codes, fit, frame, plan

SIZES = {"item": 1, "brand": 3, "shelf": 6}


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
        ("mlp", 2, {"hidden_layers": [4], "epochs": 5}),
        ("mlp", 0, {"hidden_layers": [4]}),
        ("linear", 0, {"solver": "sgd", "epochs": 5}),
    ],
)
def test_a_weight_of_2_is_a_repeated_row(model_type, classes, hyperparameters):
    found = both_ways(fine(classes), model_type=model_type, hyperparameters=hyperparameters)
    assert_allclose(*found, atol=1e-6)


def test_few_rows_that_are_many_once_written_out_are_not_stopped_by_their_copies():
    planned = plan(fine(0, 30).assign(w=3), model_type="mlp", weight="w", test_size=0)
    assert len(fit_rows(planned, planned.learner(), planned.split.train).data) == 30


def test_one_heavy_row_is_a_repeated_row():
    table = fine(0).assign(w=[2, *[1] * 149])
    assert_allclose(*both_ways(table, model_type="additive"), atol=1e-6)


def test_a_frequency_table_is_split_and_learned_as_the_cases_that_it_counts():
    table = counted()
    once = fit(table, weight="w", model_type="auto")
    repeated = fit(table.loc[table.index.repeat(table.w)], exclude=["w"], model_type="auto")
    assert "counted_cases" in codes(once.card["findings"])
    assert once.card["rows"] == repeated.card["rows"]
    assert once.card["summary"] == pytest.approx(repeated.card["summary"])
    assert_allclose(found := answers(once, table), answers(repeated, table), atol=1e-6)
    assert_allclose(found[np.arange(len(table)), table.y], table.w / 100, atol=0.06)


def test_very_many_cases_come_in_bundles_that_spare_a_rare_class():
    table = counted().assign(w=[2_000_001, 50] * 5 + [2_000_001, 0])
    planned = plan(table, weight="w")
    assert len(planned.weights) < 101_000 and planned.counts["dropped"] == 1
    assert_allclose(np.bincount(planned.places.positions, planned.weights)[2:], table.w[:-1])
    assert np.count_nonzero(planned.target.values[planned.split.test]) == 50


def test_a_frequency_table_stays_one_without_a_dimension_or_with_a_number_to_predict():
    table = counted()
    assert plan(table, weight="w", exclude=["q"]).counts["test"] == table.w.sum() / 5
    assert plan(table, weight="w", task="regression").counts["test"] == table.w.sum() / 5


def test_weighted_people_and_the_means_of_cells_are_no_frequency_table():
    people = fine(2).assign(x0=np.arange(150) // 2).drop(columns=["x1", "x2", "kind"])
    assert plan(people, weight="w").counts["test"] == 30
    assert plan(counted().assign(y=np.arange(12) / 7), weight="w").counts["test"] == 3


def test_the_positive_class_is_the_one_with_fewer_cases():
    table = counted().assign(y=["died", "injured"] * 6, w=[5, 95] * 6)
    assert plan(table, weight="w").target.positive_class == "died"


def test_a_frequency_table_is_retrained_evaluated_and_compared(server):
    first = server.train(counted(), model_type="logistic", weight="w", name="cases")["model"]
    again = server.upload("/models/cases/retrain", counted(), wait=60).json()["model"]
    card = server.json(f"/models/{again}")
    assert card["rows"]["test"] == 240 and "new_split" in codes(card["findings"])
    assert server.upload(f"/models/{first}/evaluate", counted()).status_code == 200
    problem(server.post("/compare", data={"a": first, "b": again}), 422, "new cases")


def test_a_price_list_is_learned_by_heart():
    random = np.random.default_rng(0)
    items = random.integers(30, size=1500)
    table = pd.DataFrame({name: [f"k{x}" for x in items // size] for name, size in SIZES.items()})
    trained = fit(table.assign(y=random.normal(100, 30, 30)[items]), model_type="additive")
    assert trained.card["summary"]["r2"] > 0.999


def test_large_weights_add_no_rows():
    table = fine(2).assign(w=lambda table: 1000 * table.w)
    planned = plan(table, model_type="svm", weight="w", test_size=0)
    assert len(fit_rows(planned, planned.learner(), planned.split.train).data) == len(table)


@pytest.mark.parametrize("model_type", ["trees", "mlp"])
def test_whole_weights_leave_the_intervals_honest(model_type):
    table, fresh = fine(0, 1500).iloc[:300], fine(0, 1500).iloc[300:]
    trained = fit(table, model_type=model_type, weight="w", test_size=0)
    _, low, high = answers(trained, fresh).T
    assert 0.85 < np.mean((low <= fresh.y) & (fresh.y <= high)) < 0.96
