"""Leaks and codes for "missing" are found, and sound tables raise no alarm."""

import re

import numpy as np
import pandas as pd
import pytest

from app.errors import Invalid
from app.settings import Limits
from app.tables.columns.sentinels import find_sentinel
from app.training.plan import make_plan
from app.training.previous import Previous
from app.training.progress import Progress
from app.training.spec import TrainSpec
from app.training.train import train
from tests.support.flexible import curved_frame, predict
from tests.support.machine import shared
from tests.support.r_tables import r_table
from tests.support.tables import classes_frame, codes, fit, linear_unless_asked, plan, read


def leak(table, target="y", **fields):
    """Its code, its columns, and the score without them."""
    findings = fit(table, target, **fields).card["findings"]
    (found,) = (each for each in findings if each["code"] in ("leakage", "dominant_column"))
    return (
        found["code"],
        set(found["columns"]),
        float(re.search(r"is (-?\d\.\d\d)", found["message"])[1]),
    )


def test_a_function_of_the_target():
    code, columns, without = leak(r_table("ISLR/Wage"), "wage")
    assert (code, columns) == ("leakage", {"logwage"}) and 0.2 < without < 0.45
    table = curved_frame(300)
    assert leak(table.assign(cost=np.exp(-table.y)))[:2] == ("leakage", {"cost"})


@pytest.mark.parametrize(
    "fields", [{}, {"model_type": "trees", "hyperparameters": {"max_iter": 9}}]
)
def test_columns_that_add_up_to_the_target(fields):
    found = leak(shared("real/bikeshare.csv"), "count", **fields)
    assert found[:2] == ("leakage", {"casual", "registered"})


def test_a_difference_and_a_product():
    table, other = curved_frame(300), np.random.default_rng(5).uniform(100, 900, 300)
    assert leak(table.assign(income=other + table.y, cost=other))[1] == {"income", "cost"}
    assert leak(table.assign(price=table.y / other, units=other))[1] == {"price", "units"}


def test_a_class_that_two_columns_settle():
    table = classes_frame(1500, 5).assign(y=lambda t: t.x0 > t.x1)
    assert leak(table)[:2] == ("leakage", {"x0", "x1"})


def test_what_is_only_known_afterwards():
    _, columns, without = leak(r_table("AER/CreditCard"), "card")
    assert columns == {"share", "expenditure"} and 0.75 < without < 0.9
    telco = pd.read_csv(shared("real/Telco-Customer-Churn.csv"))
    random = np.random.default_rng(0)
    is_given = (telco.Churn == "Yes") & (random.random(len(telco)) < 0.95)
    for values in (
        random.choice(["price", "moved", "rival"], len(telco)),
        random.random(len(telco)),
    ):
        found = leak(telco.assign(reason=pd.Series(values).where(is_given)), "Churn")
        assert found == ("leakage", {"reason"}, pytest.approx(0.85, abs=0.02))


def ages(code, rows=3):
    table = pd.DataFrame({"age": np.arange(60) % 30 + 20.0, "y": np.arange(60) ** 1.1 % 7})
    table.loc[: rows - 1, "age"] = code
    return table


@pytest.mark.parametrize("code", [-999, -9999, -99, -200, 999, 9999, 999.9])
def test_a_code_for_missing_is_a_question(code):
    with pytest.raises(Invalid, match=f"'age' has {code} in 3 rows.*na_values={code}"):
        plan(ages(code))
    assert codes(read(ages(code)).describe()["findings"]) == {"sentinel_value": ["age"]}
    assert plan(ages(code), read_options={"na_values": [str(code)]}).features[0].missing.sum() == 3
    as_real = plan(ages(code), read_options={"na_values": []})
    assert (as_real.features[0].missing.sum(), codes(as_real.findings)) == (0, {})
    assert plan(ages(code).assign(x=np.arange(60) % 9), exclude=["age"]).signature.names == ["x"]


def test_several_codes_and_one_in_the_target():
    table = ages(999)
    table.loc[3:5, "age"] = 998
    with pytest.raises(Invalid, match="999"):
        plan(table)
    with pytest.raises(Invalid, match=r"'CO\(GT\)' has -200 in 1,683 rows"):
        plan(shared("real/AirQualityUCI.csv"), "CO(GT)")


@pytest.mark.parametrize(("code", "rows"), [(-1, 3), (99, 3), (500, 5), (999, 40)])
def test_what_could_be_a_cap_or_a_state_is_a_finding(code, rows):
    assert codes(plan(ages(code, rows)).findings) == {"sentinel_value": ["age"]}


@pytest.mark.parametrize(("code", "rows"), [(0, 10), (50, 10), (-999, 1)])
def test_zeros_caps_and_single_values_are_no_codes(code, rows):
    assert codes(plan(ages(code, rows)).findings) == {}


@pytest.mark.parametrize(
    ("values", "found"),
    [
        ([9.99, 19.99, 99.99], None),
        ([9, 19, 99], None),
        ([1, 2, 12], None),
        ([1, 2, 3, 4, 5, 99], 99),
        ([1, -999], -999),
    ],
)
def test_among_few_values_only_a_plain_code_counts(values, found):
    sentinel = find_sentinel(np.repeat(values, 10).astype(float))
    assert (sentinel and sentinel.value) == found


def test_an_absence_gives_a_number_away():
    random = np.random.default_rng(0)
    has_claim = random.random(400) < 0.4
    table = pd.DataFrame({"x": random.normal(size=400), "y": 50 * has_claim + random.random(400)})
    table["paid_in"] = np.where(has_claim, random.normal(size=400), np.nan)
    assert codes(fit(table).card["findings"])["leakage"] == ["paid_in"]


def test_an_empty_list_answers_over_http(server):
    assert server.submit(ages(-999)).json()["code"] == "sentinel_value"
    assert "sentinel_value" not in codes(server.train(ages(-999), na_values="[]")["findings"])


SOUND = {
    "classic/iris.csv": -1,
    "classic/wdbc.csv": "target",
    "classic/breast-cancer-wisconsin.data": "column_11",
    "real/penguins_raw.csv": "Species",
    "real/titanic_train.csv": "Survived",
}


def test_sound_tables_raise_no_alarm(subtests):
    index = pd.read_csv(shared("accuracy/index.tsv"), sep="\t")
    cases = [(f"accuracy/{x.file}", x.target, x.task) for x in index.itertuples()]
    for name, target, task in cases + [(*each, "classification") for each in SOUND.items()]:
        with subtests.test(name):
            table = read(shared(name))
            target = list(table.columns)[target] if target == -1 else target
            p = make_plan(
                table,
                TrainSpec.parse(linear_unless_asked({"target": target, "task": task})),
                Limits(),
                Previous(),
            )
            trained = train(p, Progress())
            alarms = {"leakage", "dominant_column", "time_order"}
            alarms |= {"duplicate_rows"} if "titanic" in name else set()
            assert not alarms & set(codes(trained.card["findings"]))
            columns = {each.name: each.cells for each in p.features}
            inputs, _ = p.signature.read(columns, len(table))
            notes = trained.model.predict(inputs.take(p.split.test)).notes
            far = [rows for code, _, rows in notes if code == "out_of_range"]
            assert np.any(far, axis=0).sum() < 0.01 * len(p.split.test)


def warnings(model, rows):
    return [
        (each["row"], each["column"], each["code"]) for each in predict(model, rows)["warnings"]
    ]


def test_numbers_far_outside_are_warned_of():
    model = fit(ages(20, 1).assign(minutes=np.arange(60) % 13 * 4 + 5)).model
    rows = [[19, 60], [55, 0], [-999, 30], [-5, 30], [30, 1800], [None, 1e9]]
    assert warnings(model, rows) == [
        (2, "age", "out_of_range"),
        (3, "age", "out_of_range"),
        (4, "minutes", "out_of_range"),
        (5, "age", "imputed"),
        (5, "minutes", "out_of_range"),
    ]


def test_next_month_is_expected_but_july_and_another_decade_are_not():
    days = pd.bdate_range("2024-01-01", "2024-03-31")
    model = fit(pd.DataFrame({"on": days, "y": np.sin(np.arange(len(days)))})).model
    asked = ["2024-04-01", "2024-04-30", "2024-07-01", "2024-07-06", "2034-02-01", "2024-02-03"]
    assert warnings(model, [[day] for day in asked]) == [
        (2, "on", "unseen_category"),
        (3, "on", "unseen_category"),
        (4, "on", "out_of_range"),
        (5, "on", "unseen_category"),
    ]


def test_a_leak_is_named_though_a_few_training_rows_break_it():
    random = np.random.default_rng(0)
    grade = random.integers(30, size=2000)
    table = pd.DataFrame({"grade": [f"g{x}" for x in grade], "x": random.normal(size=2000)})
    table["y"] = random.permutation(30)[grade] + 0.5
    table.loc[plan(table).split.train[:6], "y"] += 8
    assert leak(table)[:2] == ("leakage", {"grade"})


def test_a_row_unlike_any_gets_a_warning_and_no_narrow_interval():
    random = np.random.default_rng(0)
    size, share = random.uniform(0, 100, 1500), random.uniform(0, 1, 1500)
    y = 10 + share + random.normal(size=1500) * 0.02 * (0.2 + share)
    table = pd.DataFrame({"gross": size + share, "net": size, "y": y})
    model = fit(table, model_type="additive").model
    usual = predict(model, table, interval=0.9)
    assert usual["warnings"] == []
    odd = predict(model, [[90, 10], [10, 90]], interval=0.9)
    assert odd["warnings"] == [{"row": x, "column": "y", "code": "out_of_range"} for x in (0, 1)]
    assert all(low < y.min() and y.max() < high for low, high in odd["intervals"])
    shuffled = predict(model, table.assign(net=table.net[::-1].to_numpy()), interval=0.9)
    assert (
        np.ptp(shuffled["intervals"], axis=1).min()
        >= 0.999 * np.ptp(usual["intervals"], axis=1).min()
    )
