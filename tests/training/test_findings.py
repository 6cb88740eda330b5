"""Each finding appears where it should, and names its columns."""

import numpy as np
import pandas as pd
import pytest

from tests.support.tables import churn_frame, classes_frame, codes, fit, frame

UNPENALISED = {"hyperparameters": {"penalty": "none"}, "task": "classification"}


def found(table, target="y", **fields):
    return codes(fit(table, target, **fields).card["findings"])


def test_a_sound_fit_has_no_findings():
    assert found(churn_frame(), "churn") == {}
    assert found(churn_frame(), "churn", **UNPENALISED) == {}
    assert found(classes_frame(60_000, 8, 3, strength=2), **UNPENALISED) == {}


@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
def test_complete_separation(solver):
    table = pd.DataFrame({"x": range(1, 41), "noise": np.random.default_rng(0).random(40)})
    table["y"] = table.x > 20
    trained = fit(table, hyperparameters={"penalty": "none", "solver": solver})
    assert codes(trained.card["findings"])["separation"] == ["x"]
    assert {term["p_value"] for term in trained.report["coefficients"]["terms"]} == {None}
    assert "separation" not in found(table)


@pytest.mark.parametrize("level", ["a", "z"])
@pytest.mark.parametrize(("rows", "classes"), [(300, 2), (300, 3), (80_000, 2)])
def test_a_level_with_one_class(level, rows, classes):
    table = classes_frame(rows, 8, classes, strength=0.3).assign(shop=["m", "n"] * (rows // 2))
    table.loc[table.index[table.y == 1][:6], "shop"] = level
    assert found(table, **UNPENALISED)["separation"] == ["shop"]


def test_separation_by_columns_together():
    table = classes_frame(200, 3)
    assert found(table.assign(y=table.x0 > table.x1), **UNPENALISED)["separation"] == ["x0", "x1"]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("recode", [lambda y: 7 - y, lambda y: "c" + y.astype(str)])
def test_a_recoding_of_the_target_leaks(classes, recode):
    table = classes_frame(classes=classes)
    assert found(table.assign(copy=recode(table.y)), task="classification")["leakage"] == ["copy"]


def test_other_leaks():
    table = classes_frame()
    assert found(table.assign(closed=table.x0.where(table.y == 1)))["leakage"] == ["closed"]
    assert found(table.assign(cents=table.x0 * 100), "x0")["leakage"] == ["cents"]
    one_class_only = classes_frame(classes=3).assign(is_first=lambda t: t.y == 0)
    assert "leakage" not in found(one_class_only, task="classification")


def test_noise_is_no_better_than_the_baseline_and_overfits():
    random = np.random.default_rng(1)
    x = random.normal(size=(300, 100))
    for y in (random.integers(0, 2, 300), random.normal(size=300)):
        assert {"no_better_than_baseline", "overfit"} <= set(found(frame(x, y)))


def test_rare_classes_and_small_test_sets():
    table = classes_frame(400)
    assert {"imbalanced", "small_test_set"} <= set(found(table.assign(y=table.x0 + table.x1 > 2.3)))
    assert "small_test_set" in found(classes_frame(100))


def test_copied_rows_but_not_chance_repeats():
    table = classes_frame()
    assert "duplicate_rows" in found(pd.concat([table, table[:60]]))
    assert "duplicate_rows" not in found((table > 0) * 1)
