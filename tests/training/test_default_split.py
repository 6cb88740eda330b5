"""The default split matches how the model will be used."""

import numpy as np
import pandas as pd
import pytest

from tests.support.r_tables import r_table
from tests.support.tables import codes, fit, frame, plan


def visits(name, spell="c{}".format, count=100):
    """Each entity has one random label, so nothing can be known of a new one."""
    random, entity = np.random.default_rng(0), np.repeat(np.arange(count), 12)
    table = pd.DataFrame({name: list(map(spell, entity)), "spend": random.normal(size=len(entity))})
    return table.assign(y=random.integers(0, 2, count)[entity]).sample(frac=1, random_state=0)


@pytest.mark.parametrize("spell", ["c{}".format, int], ids=["text", "number"])
@pytest.mark.parametrize(
    "name",
    [
        "customer_id",
        "customer",
        "PatientNo",
        "user name",
        "ACCOUNT",
        "billing_account_number",
        "idcode",
    ],
)
def test_people_and_accounts_group_the_split(name, spell):
    card = fit(visits(name, spell)).card
    assert (card["split"], card["group_by"]) == ("grouped", name)
    assert [feature["name"] for feature in card["features"]] == ["spend"]
    assert card["summary"]["auc"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("name", ["customers", "years_as_customer", "customer_age", "user_score"])
def test_amounts_with_such_names_stay(name):
    assert plan(visits(name, int)).signature.names == [name, "spend"]


def test_few_people_or_group_by_none_leave_a_feature():
    assert plan(visits("customer", count=19)).split.kind == "stratified"
    assert plan(visits("customer"), group_by="none").signature.names == ["customer", "spend"]


@pytest.mark.parametrize(
    ("name", "spell", "fields"),
    [("store", "s{}".format, {}), ("store_id", int, {}), ("store", int, {"model_type": "trees"})],
)
def test_another_key_stays_and_gets_the_score_of_unseen_values(name, spell, fields):
    card = fit(visits(name, spell), **fields).card
    (found,) = (each for each in card["findings"] if each["code"] == "repeated_entities")
    assert (card["split"], found["columns"]) == ("stratified", [name])
    assert card["summary"]["auc"] > 0.9
    assert float(found["message"].split("but ")[1][:4]) == pytest.approx(0.5, abs=0.2)


def test_one_huge_group_does_not_take_over_the_held_out_rows():
    table = visits("customer")
    table.loc[::2, "customer"] = "guest"
    assert max(len(plan(table, random_state=seed).split.test) for seed in range(12)) < 0.2 * 1200


def test_a_key_that_adds_little_is_not_reported():
    table = visits("store").assign(y=lambda t: t.spend + np.sin(np.arange(len(t))) > 0)
    assert "repeated_entities" not in codes(fit(table).card["findings"])


@pytest.mark.parametrize("step", [1, -1])
def test_a_time_series_is_scored_on_its_latest_rows(step):
    table = r_table("ggplot2/economics")[::step]
    card = fit(table, "unemploy").card
    assert card["split"] == "latest" and card["summary"]["r2"] == pytest.approx(0.52, abs=0.02)
    (found,) = (each for each in card["findings"] if each["code"] == "time_order")
    assert "refit" in found["message"] and "overfit" not in codes(card["findings"])
    assert fit(table, "unemploy", split_by="none").card["summary"]["r2"] > 0.8


def daily(days, repeats=1):
    dates = pd.date_range("2024-01-01", periods=days).repeat(repeats)
    x = np.random.default_rng(0).normal(size=len(dates))
    return pd.DataFrame({"on": dates, "x": x, "y": x + np.sin(np.arange(len(x)))})


def test_ties_gaps_and_one_run_for_each_shop_are_an_order_too():
    table = daily(100, 3)
    with_gaps = table.assign(on=table.on.where(table.index % 11 > 0))
    for ordered in (table, with_gaps, pd.concat([daily(100), daily(100).assign(x=1)])):
        p = plan(ordered)
        assert (p.split.kind, p.counts["dropped"]) == ("latest", 0)
        assert ordered.on.iloc[p.split.train].max() < ordered.on.iloc[p.split.test].min()


def test_dates_that_are_shuffled_few_or_unused_are_no_order():
    table = daily(100)
    assert plan(table.sample(frac=1, random_state=0)).split.kind == "random"
    assert plan(daily(4, 30)).split.kind == "random"
    assert plan(table, exclude=["on"]).split.kind == "random"
    assert plan(table.assign(y=table.index > 90)).split.kind == "stratified"


def test_folds_follow_time_without_held_out_rows_too():
    assert plan(daily(100), test_size=0).times is not None


def test_prose_under_the_name_of_a_key_is_learned_from():
    random = np.random.default_rng(0)
    words = random.choice(["red", "blue", "green", "small", "large", "cheap", "fine"], (400, 6))
    y = (words == "large").sum(axis=1) + random.normal(size=400) / 4
    trained = fit(pd.DataFrame({"product": list(map(" ".join, words)), "y": y}))
    assert trained.card["summary"]["r2"] > 0.7


def test_a_named_key_is_checked_though_other_columns_stand_in_for_it():
    random = np.random.default_rng(0)
    firms, traits = random.integers(40, size=600), random.normal(size=(40, 60))
    table = frame(traits[firms, 1:], traits[firms, 0] + random.normal(size=600) / 5)
    findings = fit(table.assign(firm=firms)).card["findings"]
    assert codes(findings)["repeated_entities"] == ["firm"]


def test_a_number_that_marks_each_teacher_is_a_key_but_a_plain_age_is_none():
    courses = r_table("AER/TeachingRatings").sample(frac=1, random_state=0).drop(columns="prof")
    found = codes(fit(courses, "eval", model_type="trees").card["findings"])
    assert found["repeated_entities"] == ["beauty"]
    wages = fit(r_table("AER/CPS1985"), "wage", model_type="trees")
    assert "repeated_entities" not in codes(wages.card["findings"])


def test_a_panels_key_is_named_though_a_trait_stands_in_for_it_and_has_gaps():
    random = np.random.default_rng(0)
    units, traits = np.arange(640) // 8, random.normal(size=(80, 6))
    table = frame(traits[units, 1:], traits[units, 0] + random.normal(size=640) / 5)
    table.loc[units < 2, ["x0", "x1", "x2"]] = np.nan
    findings = fit(table.assign(county=units), model_type="trees").card["findings"]
    assert [x["columns"] for x in findings if x["code"] == "repeated_entities"] == [["county"]]


def test_a_series_with_numbers_for_times_gets_its_score_on_later_rows():
    rates = r_table("Ecdat/Garch")[["date", "dm"]]
    card = fit(rates, "dm", model_type="additive").card
    (found,) = (each for each in card["findings"] if each["code"] == "later_rows")
    assert card["summary"]["r2"] > 0.9 and "split_by=date" in found["message"]
    assert float(found["message"].split("but ")[1].split()[0]) > 3 * card["summary"]["rmse"]
    assert "later_rows" not in codes(fit(rates, "dm", split_by="none").card["findings"])


@pytest.mark.parametrize("slope", [0, 0.5])
def test_noise_and_a_steady_trend_are_no_worse_on_later_rows(slope):
    year = 2000 + np.arange(100) // 5
    for random in map(np.random.default_rng, range(10)):
        x = random.normal(size=(100, 3))
        table = frame(x, x[:, 0] + slope * year + random.normal(size=100)).assign(year=year)
        assert "later_rows" not in codes(fit(table).card["findings"])
