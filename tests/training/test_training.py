"""What a request means for a table: the target, the columns, the rows and the split."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from app.errors import Invalid
from tests.support.tables import churn_frame, classes_frame, codes, fit, plan


def labelled(*counts):
    labels = [label for label, count in counts for _ in range(count)]
    return pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(labels)), "y": labels})


@pytest.mark.parametrize(
    ("scaling", "scaler"), [("standard", StandardScaler), ("minmax", MinMaxScaler)]
)
def test_preprocessing_equals_a_pipeline_fitted_on_training_rows(scaling, scaler):
    table = churn_frame()
    table.loc[::7, "spend"], table.loc[::11, "plan"] = np.nan, ""
    train, test = train_test_split(table, test_size=0.3, random_state=5, stratify=table.churn)
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), scaler()), ["age", "spend"]),
        (MissingIndicator(), ["spend"]),
        (OneHotEncoder(), ["plan"]),
    )
    reference = make_pipeline(steps, LogisticRegression(tol=1e-10, solver="newton-cg"))
    expected = reference.fit(train, train.churn).predict_proba(test)
    trained = fit(table, " CHURN ", test_size=0.3, random_state=5, scaling=scaling)
    np.testing.assert_allclose(trained.report["outputs"], expected, atol=1e-7)


@pytest.mark.parametrize(
    ("counts", "classes", "positive"),
    [
        ([(0, 5), (1, 20)], [0, 1], 1),
        ([("No", 5), ("Yes", 20)], ["No", "Yes"], "Yes"),
        ([(False, 5), (True, 20)], [False, True], True),
        ([("default", 5), ("paid", 20)], ["default", "paid"], "default"),
        ([(2, 10), (10, 10)], [2, 10], 10),
        ([("01", 10), ("02", 9)], ["01", "02"], "02"),
        ([("no", 9), ("yes", 9), ("NA", 3), ("", 1), ("?", 1)], ["no", "yes"], "yes"),
        ([("no", 9), ("yes", 9), ("#NAME?", 1), ("-", 1)], ["no", "yes"], "yes"),
        ([("+", 9), ("-", 19)], ["+", "-"], "+"),
        ([("NA", 9), ("EMEA", 19)], ["EMEA", "NA"], "NA"),
        ([("NA", 9), ("ZA", 9), ("DE", 9)], ["DE", "NA", "ZA"], None),
    ],
)
def test_labels_and_the_positive_class(counts, classes, positive):
    target = plan(labelled(*counts)).target
    assert [(each, type(each)) for each in target.classes] == [
        (each, type(each)) for each in classes
    ]
    assert target.positive_class == positive


def test_the_task_follows_from_the_target():
    grades = labelled((1, 9), (2, 9), (3, 9))
    with pytest.raises(Invalid, match="Set task"):
        plan(grades)
    assert plan(grades, task="classification").model_type == "softmax"
    card = fit(grades, task="regression").card
    assert (card["model_type"], card["hyperparameters"]["alpha"]) == ("linear", 1)
    assert plan(grades.assign(y=grades.x * 2)).model_type == "linear"


@pytest.mark.parametrize(
    ("table", "fields", "mention"),
    [
        (labelled(("a", 9)), {}, "at least two values"),
        (labelled(("a", 1), ("b", 1)), {}, "test_size"),
        (labelled(("a", 5), ("b", 5)), {"model_type": "linear"}, "such as 'a'"),
        (labelled(*((i / 7, 1) for i in range(99))), {"model_type": "svm"}, "too many for classes"),
        (labelled(("a", 5), ("b", 5)), {"exclude": ["x"]}, "no column to learn from"),
        (labelled(("a", 5), ("b", 5)), {"features": ["y"]}, "the target"),
        (labelled(("a", 5), ("b", 5)), {"exclude": ["xx"]}, "Did you mean 'x'"),
        (labelled(("a", 5), ("b", 5)), {"positive_class": "c"}, "'a', 'b'"),
        (labelled((0, 5), (1, 5)), {"model_type": "linear", "threshold": 0.3}, "threshold"),
        (labelled(("a", 5), ("b", 5)).assign(x=1e200), {}, "Rescale"),
    ],
)
def test_what_cannot_be_trained_says_why(table, fields, mention):
    with pytest.raises(Invalid, match=mention):
        fit(table, **fields)


@pytest.mark.parametrize("model_type", ["logistic", "svm"])
def test_tiny_tables_and_classes_train(model_type):
    assert fit(labelled(("a", 1), ("b", 1)), model_type=model_type, test_size=0).card["converged"]
    card = fit(labelled(("a", 30), ("b", 30), ("c", 1)), model_type=model_type).card
    assert (card["classes"], card["split"]) == (["a", "b", "c"], "stratified")
    assert "small_class" in codes(card["findings"])


def test_a_class_that_training_never_saw_has_probability_zero():
    table = labelled(("a", 20), ("c", 20), ("b", 3)).assign(day=range(43))
    trained = fit(table, split_by="day")
    assert (trained.report["outputs"][:, 1] == 0).all()
    assert trained.card["summary"]["accuracy"] == pytest.approx(6 / 9)
    assert "small_class" in codes(trained.card["findings"])


def test_ids_and_free_text_are_left_out():
    rows = range(100_000)
    table = classes_frame(len(rows), 1).assign(
        customer_id=rows, hours=rows, paid=rows, note=[f"note {i}" for i in rows], blank=""
    )
    planned = plan(table.to_csv())
    assert [column.name for column in planned.features] == ["x0", "hours", "paid"]
    found = codes(planned.findings)
    assert (found["id_column"], found["free_text"]) == (["column_1", "customer_id"], ["note"])
    assert found["empty_column"] == ["blank"]
    forced = fit(table, features=["x0", "note"], max_levels=5)
    assert forced.model.encoder.width == 1 + 5 + 1


@pytest.mark.parametrize("spelling", ["{}", "C-{}", "1234567890123456{:04}"])
def test_no_customer_is_on_both_sides(spelling):
    table = classes_frame(60_000, 1)
    ids = np.random.default_rng(0).integers(0, 4000, len(table))
    table["customer_id"] = [spelling.format(each) for each in ids]
    planned = plan(table)
    assert (planned.split.kind, codes(planned.findings)["grouped_rows"]) == (
        "grouped",
        ["customer_id"],
    )
    assert not set(ids[planned.split.train]) & set(ids[planned.split.test])
    assert len(set(ids[planned.split.test])) == 800
    assert plan(table, group_by="none").split.kind == "stratified"


def test_an_id_with_few_values_is_a_category():
    card = fit(classes_frame(90, 1).assign(store_id=[7, 10, 2] * 30)).card
    assert card["features"][1] == {
        "name": "store_id",
        "type": "category",
        "levels": ["2", "7", "10"],
    }


def test_the_latest_rows_are_held_out():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(300) * 7 % 50, "D")
    split = plan(classes_frame().assign(day=days), split_by="day").split
    assert (split.kind, len(split.test)) == ("latest", 60)
    assert days[split.train].max() < days[split.test].min()


def test_dropped_rows_are_counted():
    table = churn_frame(100)
    table.loc[:4, "churn"], table.loc[3:9, "spend"] = "", np.nan
    assert fit(table, "churn").card["rows"] == {"train": 76, "test": 19, "dropped": 5}
    card = fit(table, "churn", missing="drop").card
    assert card["rows"]["dropped"] == 10
    assert codes(card["findings"])["missing_values"] == ["spend"]


def test_of_two_ids_the_one_that_would_leak_groups_the_rows():
    random = np.random.default_rng(0)
    customers = random.integers(0, 400, 3200)
    table = classes_frame(3200).assign(
        store_id=random.integers(0, 120, 3200), customer_id=customers, y=customers % 2
    )
    assert plan(table).group_name == "customer_id"


@pytest.mark.parametrize("given", [{}, {"batch_size": 40}, {"solver": "lbfgs"}])
def test_a_model_of_the_intercept_alone(given):
    table = labelled((1, 10), (4, 30)).assign(x="k")
    trained = fit(table, model_type="linear", test_size=0, hyperparameters=given)
    assert trained.report["outputs"][0] == pytest.approx(3.25, abs=0.01)
