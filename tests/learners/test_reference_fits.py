"""Published answers, over HTTP."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.support.machine import shared
from tests.support.tables import codes, frame

NIST_DIGITS = {"Filip": 6, "Wampler5": 5} | dict.fromkeys(
    ["Norris", "Pontius", "NoInt1", "NoInt2", "Longley", *(f"Wampler{i}" for i in range(1, 5))], 7
)


def metrics(server, table, target, **fields):
    return server.json("/metrics", model=server.train(table, target, **fields)["model"])


def correct(result):
    return int(np.trace(result["confusion_matrix"])), result["rows"]["test"]


def test_wisconsin(server):
    table = shared("classic/breast-cancer-wisconsin.data")
    fields = {"exclude": "column_1", "missing": "drop", "test_size": 0.25, "random_state": 22}
    result = metrics(server, table, "column_11", stratify=False, **fields)
    assert correct(result) == (167, 171)
    assert result["auc"] == pytest.approx(0.998198, abs=5e-7)
    assert result["report"]["macro avg"]["recall"] == pytest.approx(0.974324, abs=5e-7)
    assert (result["classes"], result["rows"]["dropped"]) == ([2, 4], 16)


def test_svm_with_noise(server):
    path = shared("classic/breast-cancer-wisconsin.data")
    rows = pd.read_csv(path, header=None, na_values="?").dropna().to_numpy()
    table = frame(np.c_[rows[:, 1:10], np.random.RandomState(0).randn(683, 1800)], rows[:, 10])
    fields = {"model_type": "svm", "scaling": "none", "test_size": 0.3, "stratify": False}
    assert metrics(server, table, "y", **fields)["auc"] == pytest.approx(0.994051, abs=5e-7)


@pytest.mark.parametrize("scaling", ["standard", "none"])
def test_wisconsin_diagnostic(server, scaling):
    table = pd.read_csv(shared("classic/wdbc.csv"))
    fields = {"test_size": 0.1, "random_state": 10, "stratify": False, "scaling": scaling}
    assert correct(metrics(server, table, table.columns[-1], **fields)) == (56, 57)


@pytest.mark.parametrize(
    ("features", "r2"), [("", 0.740643), ("LSTAT", 0.544146), ("RM", 0.483525)]
)
def test_boston(server, features, r2):
    fields = {"model_type": "linear", "test_size": 0, "features": features}
    result = metrics(server, shared("classic/boston.csv"), "MEDV", **fields)
    assert (result["r2"], result["evaluated_on"]) == (pytest.approx(r2, abs=5e-7), "train")


def test_study_hours(server):
    table = pd.DataFrame({"x": range(1, 10), "y": [11, 22, 33, 44, 53, 66, 77, 87, 95]})
    ref = server.train(table, model_type="linear", test_size=0, scaling="none")["model"]
    terms = {t["term"]: t["estimate"] for t in server.json(f"/models/{ref}/coefficients")["terms"]}
    assert terms == pytest.approx({"intercept": 0.805556, "x": 10.683333}, abs=5e-7)


def test_iris(server):
    fields = {"model_type": "softmax", "test_size": 0.3, "random_state": 3, "stratify": False}
    assert correct(metrics(server, shared("classic/iris.csv"), "species", **fields)) == (44, 45)


def test_horse_colic(server):
    fields = {"missing": "zero", "scaling": "minmax", "test_size": 0.15, "random_state": 42}
    fields |= {"exclude": "column_3,column_25,column_26,column_27,column_28", "stratify": False}
    result = metrics(server, shared("classic/horse-colic.data"), "column_24", **fields)
    assert correct(result) == (37, 45)


@pytest.mark.parametrize("name", NIST_DIGITS)
def test_nist(server, name):
    certified = json.loads(shared("nist/certified.json").read_text())[name]
    given = json.dumps({"fit_intercept": certified["fit_intercept"]})
    table = shared(f"nist/{name}.csv")
    ref = server.train(table, model_type="linear", test_size=0, hyperparameters=given)["model"]
    terms = server.json(f"/models/{ref}/coefficients")["terms"]
    found = [term["estimate"] for term in terms]
    np.testing.assert_allclose(found, certified["coefficients"], rtol=10.0 ** -NIST_DIGITS[name])
    if name not in ("Wampler1", "Wampler2"):  # exact fits, whose standard errors are 0
        errors, within = [term["std_error"] for term in terms], 1e-4 if name == "Filip" else 1e-6
        np.testing.assert_allclose(errors, certified["standard_errors"], rtol=within)


def test_ucla_logit(server):
    fields = {"hyperparameters": '{"penalty": "none"}', "column_types": '{"rank": "category"}'}
    ref = server.train(shared("real/ucla_binary.csv"), "admit", test_size=0, **fields)["model"]
    terms = server.json(f"/models/{ref}/coefficients")["terms"]
    assert [(t["term"], round(t["estimate"], 6), round(t["std_error"], 6)) for t in terms] == [
        ("intercept", -3.989979, 1.139951),
        ("gre", 0.002264, 0.001094),
        ("gpa", 0.804038, 0.331819),
        ("rank=2", -0.675443, 0.316490),
        ("rank=3", -1.340204, 0.345306),
        ("rank=4", -1.551464, 0.417832),
    ]


def test_boston_s_best_columns(server):
    ref = server.train(shared("classic/boston.csv"), "MEDV", model_type="linear", test_size=0)[
        "model"
    ]
    ranking = server.json(f"/models/{ref}/diagnostics")["single_feature"]
    assert [(x["column"], round(x["r2"], 3)) for x in ranking[:2]] == [
        ("LSTAT", 0.544),
        ("RM", 0.484),
    ]


@pytest.mark.parametrize(
    ("file", "target"),
    [
        ("real/titanic_train", "Survived"),
        ("real/Telco-Customer-Churn", "Churn"),
        ("classic/iris", "species"),
    ],
)
def test_sound_tables_raise_no_alarm(server, file, target):
    alarms = {"leakage", "separation", "collinear", "not_converged", "no_better_than_baseline"}
    assert not alarms & set(codes(server.train(shared(f"{file}.csv"), target)["findings"]))


@pytest.mark.parametrize(
    ("file", "target", "id_column"),
    [("titanic_train", "Survived", "PassengerId"), ("Telco-Customer-Churn", "Churn", "customerID")],
)
def test_real_tables_train_as_they_are(server, file, target, id_column):
    path = shared(f"real/{file}.csv")
    job = server.train(path, target)
    assert job["summary"]["auc"] > 0.80
    assert codes(job["findings"])["id_column"] == [id_column]
    typed = json.loads(pd.read_csv(path).to_json(orient="records"))
    raw = pd.read_csv(path, dtype=str, keep_default_na=False).to_dict("records")
    answer = server.predict(job["model"], typed)
    assert answer == server.predict(job["model"], raw)
    assert np.mean(np.array(answer["predictions"]) == pd.read_csv(path)[target]) > 0.78
