"""Drift is found where there is some, and only there."""

import numpy as np
import pandas as pd
import pytest

from app.evaluation.drift import drift_of
from app.model.fields import UNSEEN
from app.serving.predictor import Predictor
from tests.support.machine import shared
from tests.support.r_tables import r_table
from tests.support.tables import churn_frame, fit

TABLES = {
    "diamonds": ("accuracy/diamonds.csv.gz", "price"),
    "churn": ("accuracy/mlc_churn.csv", "churn"),
    "credit": ("accuracy/credit_data.csv", "Status"),
    "hpc": ("accuracy/hpc_data.csv", "class"),
}


def inputs_of(model, table):
    rows = table.astype(object).where(table.notna(), None).to_dict("list")
    return Predictor("m:1", model).reader.read_columns(rows)


def counts_of(model, inputs):
    return model.reference.count(model.signature, inputs, model.predict(inputs).outputs)


def drift(model, inputs):
    found = drift_of("m:1", model, counts_of(model, inputs))
    return {each["name"]: each["message"] for each in found["columns"] if each["drifted"]}


@pytest.fixture(scope="module", params=TABLES)
def worlds(request):
    """The table is the world. Each model learns from a sample of it."""
    file, target = TABLES[request.param]
    table = pd.read_csv(shared(file))[:20_000]
    samples = (table.sample(1000, replace=True, random_state=seed) for seed in range(20))
    models = [fit(x, target, read_options={"na_values": []}).model for x in samples]
    return [(model, inputs_of(model, table)) for model in models]


@pytest.mark.parametrize("rows", [10, 100, 1000, 10_000, 1_000_000])
def test_an_unchanged_window_raises_no_alarm(worlds, rows):
    random, alarms = np.random.default_rng(0), []
    for model, world in worlds:
        size = len(world.numbers)
        # A very large window holds the world's own shares, and only the training sample errs.
        windows = [counts_of(model, world) * (rows // size)] * (rows > 10 * size) or [
            counts_of(model, world.take(random.integers(size, size=rows))) for _ in range(10)
        ]
        alarms += [drift_of("m:1", model, counts)["drifted"] for counts in windows]
    assert np.mean(alarms) < 0.02


def test_a_change_is_found_by_its_column(worlds):
    random, found = np.random.default_rng(0), {"shift": [], "missing": [], "level": []}
    for model, world in worlds[:5]:

        def window(world=world):
            return world.take(random.integers(len(world.numbers), size=1000))

        for place, field in enumerate(model.signature.numbers):
            for sign in (1, -1):
                shifted = window()
                shifted.numbers[:, place] += sign * np.nanstd(world.numbers[:, place]) / 2
                found["shift"].append(field.name in drift(model, shifted))
            (gaps := window()).numbers[:100, place] = np.nan
            found["missing"].append("missing" in drift(model, gaps).get(field.name, ""))
        for place, field in enumerate(model.signature.categories):
            (new := window()).levels[:100, place] = UNSEEN
            found["level"].append("never saw" in drift(model, new).get(field.name, ""))
    assert {name: np.mean(hits) for name, hits in found.items() if np.mean(hits) < 0.95} == {}


@pytest.fixture(scope="module")
def mixed():
    random, table = np.random.default_rng(1), churn_frame(2000)
    table["on"] = pd.date_range("2024-01-01", periods=200).astype(str)[
        random.integers(200, size=2000)
    ]
    table["rate"] = random.choice([0.1, 0.3, 0.7], 2000)
    table["note"] = [f"it was a fine day {i % 7}" for i in range(2000)]
    return table, fit(table, "churn", read_options={"column_types": {"note": "text"}}).model


@pytest.mark.parametrize(
    ("change", "column", "words"),
    [
        ({"spend": lambda t: t.spend * 100}, "spend", "100% of the rows are far outside"),
        ({"age": lambda t: t.age.clip(60)}, "age", "of the values are above 5"),
        ({"plan": "pro"}, "plan", "100% of the values are 'pro', against 3"),
        ({"on": "1970-01-01"}, "on", "long before"),
        ({"note": lambda t: t.note * 3}, "note", "characters long"),
        ({"note": ""}, "note", "100% of the rows are missing"),
    ],
)
def test_the_message_says_what_moved(mixed, change, column, words):
    table, model = mixed
    found = drift(model, inputs_of(model, table.assign(**change)))
    assert list(found) == [column] and words in found[column]


def test_later_dates_and_float32_are_no_drift(mixed):
    table, model = mixed
    later = table.assign(on="2031-03-01", rate=table.rate.astype("float32").astype(float))
    assert drift(model, inputs_of(model, later)) == {}


def test_columns_come_by_their_importance(mixed):
    table, model = mixed
    found = drift_of("m:1", model, counts_of(model, inputs_of(model, table)))
    assert found["columns"][0]["name"] == "age" and found["rows"] == len(table)


def test_people_who_repeat_in_traffic_are_no_drift():
    people = r_table("wooldridge/wagepan")
    ids, random = people.nr.unique(), np.random.default_rng(0)
    model = fit(people[people.nr.isin(ids[::2])], "lwage", group_by="nr").model
    windows = (people[people.nr.isin(random.choice(ids, 20))] for _ in range(100))
    found = [drift_of("m:1", model, counts_of(model, inputs_of(model, x))) for x in windows]
    assert sum(each["drifted"] for each in found) < 2
