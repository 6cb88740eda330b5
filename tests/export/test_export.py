"""Exports against the server's own predictions, in ONNX Runtime and three databases."""

import datetime as dt
from dataclasses import replace
from decimal import Decimal
from functools import cache
from pathlib import Path

import joblib
import numpy as np
import onnx
import pandas as pd
import pytest
import sqlglot

from app.errors import Invalid
from app.export.to_onnx import to_onnx
from app.export.to_sql import to_sql
from app.learners.base import Solution
from app.model.model import Model
from app.model.scorers.base import Sum
from app.model.scorers.forest import Forest
from app.model.scorers.layers import Layer, Layers
from app.model.scorers.trees import Ratings, Trees
from app.training.fitting import widened
from tests.support.engines import as_json, assert_same, run_onnx, run_sql
from tests.support.flexible import curved_frame, predict
from tests.support.server import problem
from tests.support.stored import fit_parts

ENGINES = ["onnx", "sqlite", "duckdb", "postgres"]
SIZE, KIND = 'size "m²" {0}', "it's; -- a\\kind"
KINDS = ["O'Brien", 'a "b"', "back\\slash", "%s ? {0}", "é'); --"]


def typed_rows(count, seed):
    random = np.random.default_rng(seed)

    def row():
        moment = dt.datetime(2023, 1, 1) + dt.timedelta(seconds=int(random.integers(6e7)))
        cells = {
            SIZE: round(random.normal(), 2),
            KIND: str(random.choice(KINDS)),
            "day": dt.date(1968, 1, 1) + dt.timedelta(int(random.integers(1500))),
            "moment": moment,
            "clock": dt.time(int(random.integers(24)), int(random.integers(60))),
            "shop": f"s{min(random.geometric(0.25), 14)}",
            "zip": int(random.choice([10115, 20095, 80331])),
            "member": bool(random.integers(2)),
        }
        cells = {name: None if random.random() < 0.05 else x for name, x in cells.items()}
        return cells | {"u": round(random.uniform(-2, 2), 1), "years": random.uniform(0.5, 2)}

    return [row() for _ in range(count)]


def new_rows():
    rows = typed_rows(60, seed=1)
    changes = [
        dict.fromkeys(set(rows[0]) - {"years"}),
        {KIND: "new", "shop": "new", "zip": 1},
        {KIND: "", "u": -999.0},
        {"u": 1e6},
        {"u": -1e6},
        {"day": dt.date(2000, 2, 29), "moment": dt.datetime(2100, 3, 1, 23, 59, 59, 250000)},
        {"day": dt.date(1900, 3, 1), "moment": dt.datetime(1969, 12, 31, 23), "clock": dt.time()},
    ]
    return rows + [rows[0] | change for change in changes]


@cache
def training_table(target):
    table = pd.DataFrame(as_json(typed_rows(600, seed=0)), dtype=object)
    size, u = table[SIZE].fillna(0).astype(float), table.u.astype(float)
    score = np.sin(2 * u) + size * u + (table[KIND] == KINDS[0]) * (1 + 2 * u)
    score += np.random.default_rng(0).normal(0, 0.3, len(table))
    targets = {
        "number": score,
        "amount": np.exp(score / 3),
        "two": np.where(score > 0, "it's", 'no "way"'),
        "flag": score > 0,
        "many": pd.cut(score, [-99, -1, 1, 99], labels=["a'", 'b"', "c"]),
        "numbered": pd.cut(score, [-99, -1, 1, 99], labels=[10, 20, 30]),
    }
    return table.assign(y=targets[target])


@cache
def trained(target, model_type, exposure=None, **hyperparameters):
    fields = {"model_type": model_type, "hyperparameters": hyperparameters, "max_levels": 6}
    fields |= {"exposure": exposure} if exposure else {}
    fields |= {"task": "classification"} if target == "numbered" else {}
    return fit_parts([training_table(target)], read_options={"na_values": ["-999"]}, **fields).model


def blend():
    additive, trees = trained("two", "additive"), trained("two", "trees", max_iter=4)
    assert additive.encoder.names == trees.encoder.names
    halves = (x.scorer.mapped(np.array([[0.5]]), np.zeros(1)) for x in (additive, trees))
    return replace(trees, scorer=Sum.of(halves))


def with_a_class_never_seen():
    model = trained("two", "logistic")
    wide = widened(Solution(model.scorer, model.family), np.array([0.5, 0, 0.5]))
    changes = {"classes": ["a", "never", "c"], "positive": None, "threshold": None}
    return replace(model, scorer=wide.scorer, family=wide.family, **changes)


def with_pairs():
    model = trained("number", "additive")
    assert any(len(grid) == 2 for x in model.scorer.members for grid in getattr(x, "grids", ()))
    return model


MODELS = {
    "linear": lambda: trained("number", "linear"),
    "bounds": lambda: replace(trained("number", "linear"), bounds=(-1.0, 1.0)),
    "poisson": lambda: trained("amount", "linear", "years", family="poisson"),
    "gamma": lambda: trained("amount", "linear", family="gamma"),
    "tweedie": lambda: trained("amount", "linear", "years", family="tweedie", power=1.5),
    "logistic": lambda: replace(trained("two", "logistic"), threshold=0.3, positive=0),
    "booleans": lambda: trained("flag", "logistic"),
    "softmax": lambda: trained("numbered", "softmax"),
    "abstains": lambda: replace(trained("numbered", "softmax"), threshold=0.6),
    "one versus rest": lambda: replace(trained("many", "logistic"), threshold=0.5),
    "never seen": with_a_class_never_seen,
    "svm": lambda: trained("two", "svm"),
    "svm of many": lambda: trained("many", "svm"),
    "relu": lambda: trained("many", "mlp", hidden_layers=(5, 3), epochs=3),
    "tanh": lambda: trained("number", "mlp", hidden_layers=(3,), epochs=3, activation="tanh"),
    "sigmoid": lambda: trained("two", "mlp", hidden_layers=(3,), epochs=3, activation="sigmoid"),
    "additive": with_pairs,
    "additive of many": lambda: trained("many", "additive", max_pairs=1),
    "trees": lambda: trained("amount", "trees", family="poisson", max_iter=4),
    "trees of many": lambda: trained("many", "trees", max_iter=2),
    "blend": blend,
}


@pytest.fixture(scope="module", params=ENGINES)
def run(request):
    """Gives a model's predictions and probabilities for some rows, by way of an export."""
    engine = request.param
    url = request.getfixturevalue("postgres").new_database() if engine == "postgres" else None

    def exported(model, rows):
        if engine != "onnx":
            return run_sql(engine, to_sql(model, "m:1", engine, "new_rows"), rows, url)[1:]
        onnx.checker.check_model(content := to_onnx(model, "m:1"), full_check=True)
        return run_onnx(content, rows)

    return exported


@pytest.mark.parametrize("name", MODELS)
def test_an_export_predicts_as_the_model_does(name, run):
    model, rows = MODELS[name](), new_rows()
    used = [{x: row[x] for x in model.signature.names} for row in as_json(rows)]
    reply = predict(model, used)
    assert (None in reply["predictions"]) == (name in ("abstains", "one versus rest"))
    assert_same(*run(model, rows), reply)


def test_the_table_has_every_kind_of_term():
    names = MODELS["linear"]().encoder.names
    for part in ("(missing)", "(other)", "(blank)", "day.month", "day.weekday", "moment.hour"):
        assert any(part in name for name in names), part


def test_a_row_without_an_exposure_gets_no_prediction(run):
    rows = [new_rows()[0] | {"years": years} for years in (1.0, None, 0.0, -1.0)]
    assert [x is None for x in run(MODELS["poisson"](), rows)[0]] == [False, True, True, True]


def test_models_of_format_1(run):
    files = sorted(Path(__file__).parents[1].glob("fixtures/format_1/store/models/*"))
    assert files
    for file in files:
        model, rows = Model.from_data(joblib.load(file)), [{}, {}, {}]
        for field in model.signature.features:
            cells = [0.5, 1.0, None]
            if field.kind == "date":
                cells = [dt.date(2024, 1, 31), dt.date(2023, 6, 4), None]
            elif field.kind == "category":
                cells = [field.levels[-1], "12345", None]
            for row, cell in zip(rows, cells, strict=True):
                row[field.name] = cell
        assert_same(*run(model, rows), predict(model, as_json(rows)))


def test_flags_durations_and_codes(run):
    table = curved_frame(80)
    table = pd.DataFrame(
        {
            "flag": (table.u > 0).astype(int),
            "wait": [f"1:{minutes % 60:02}:30" for minutes in range(80)],
            "code": table.kind.map({"a": "AA", "b": "Aa", "c": "aa"}),
            "y": table.y,
        }
    )
    model = fit_parts(
        [table], read_options={"column_types": {"wait": "duration", "code": "code"}}
    ).model
    assert model.signature.features[0].is_flag
    cells = [(True, 3700.5, "AA"), (False, None, "aa"), (None, 4000.0, "aA")]
    rows = [dict(zip(model.signature.names, x, strict=True)) for x in cells]
    assert_same(*run(model, rows), predict(model, rows))


def test_a_date_in_na_values_and_padded_decimal_levels(run):
    table = curved_frame(120)
    days = [dt.date(2020, 1, 1) + dt.timedelta(int(200 * u + 600)) for u in table.u]
    never = dt.date(1900, 1, 1)
    table = pd.DataFrame(
        {
            "day": [str(never if place % 9 == 0 else day) for place, day in enumerate(days)],
            "dose": table.kind.map({"a": "0.5", "b": "7", "c": "10"}),
            "y": table.y,
        }
    )
    options = {"na_values": [str(never)], "column_types": {"dose": "category"}}
    model = fit_parts([table], read_options=options).model
    cells = zip((never, None, days[1]), map(Decimal, ("7", "0.5", "10")), strict=True)
    rows = [{"day": day, "dose": dose} for day, dose in cells]
    assert_same(*run(model, rows), predict(model, as_json(rows)))


def test_bands_as_pandas_respells_them_beside_a_gap(run):
    table = curved_frame(80)
    model = fit_parts([table[["y"]].assign(band=pd.cut(table.u, [-9, 0, 9]))]).model
    reply = predict(model, [{"band": "(-9, 0]"}, {"band": "(0, 9]"}])
    rows = [{"band": "(-9.0, 0.0]"}, {"band": "(0.0, 9.0]"}]
    assert predict(model, rows) == reply
    assert_same(*run(model, rows), reply)


def test_a_scale_near_1_is_not_rounded_away(run):
    x = np.tile([-1.0, 1.0, -1.0, 1.0, 0.0], 10)
    x *= (1 + 2e-8) / x.std()
    model = fit_parts([pd.DataFrame({"x": x, "y": 3 * x})], test_size=0, task="regression").model
    assert 0 < abs(model.encoder.terms[0].scale - 1) < 5e-8
    assert_same(*run(model, [{"x": 5.0}]), predict(model, [{"x": 5.0}]))


def test_many_trees_and_the_deepest_ones(run):
    model = fit_parts([curved_frame(50)[["x", "y"]]]).model
    nodes, rows = np.arange(63), [{"x": x} for x in np.linspace(-5, 5, 40).tolist()]
    chain = np.c_[nodes, nodes + 1, np.full(63, 64)]
    stump = np.r_[[[0, 1, 2]], np.zeros((62, 3), int)]
    spans = np.array([chain, 64 - chain[:, ::-1], 0 * stump, *[stump] * 1100])
    steps = np.linspace(-2, 2, 63)
    thresholds = np.array([steps, -steps, *[steps / 4] * 1101])
    values = np.random.default_rng(0).normal(size=(len(spans), 64))
    forest = Forest(0 * spans[:, :, 0], thresholds, spans, values, values > 0, 0 * spans[:, 0, 0])
    model = replace(model, scorer=Trees(Ratings(np.zeros((0, 2)), []), forest))
    assert_same(*run(model, rows), predict(model, rows))


def test_the_routes(server):
    ref = server.train(training_table("two"), name="exported", model_type="logistic")["model"]
    rows, path = typed_rows(20, seed=2), f"/models/{ref}/export"
    reply = server.predict(ref, as_json(rows))
    graph = server.get(f"{path}.onnx")
    assert 'filename="exported-1.onnx"' in graph.headers["Content-Disposition"]
    assert_same(*run_onnx(graph.content, rows), reply)
    table = 'my "rows"; --'
    query = server.get(f"{path}.sql", params={"dialect": "sqlite", "table": f"temp.{table}"})
    names, *found = run_sql("sqlite", query.text, rows, table=table)
    assert names == ["prediction", *(f"probability_{x}" for x in reply["classes"])]
    assert_same(*found, reply)
    problem(server.get(f"{path}.sql?dialect=postgre"), 422, "'postgres'")
    problem(server.get(f"{path}.sql?table=a..b"), 422, "'a..b'")


def test_a_text_column_is_refused_by_name(server):
    table = curved_frame(60)
    table["note"] = [f"the {kind} one came {i % 7} days late" for i, kind in enumerate(table.kind)]
    ref = server.train(table, column_types={"note": "text"})["model"]
    for format in ("onnx", "sql"):
        assert (
            problem(server.get(f"/models/{ref}/export.{format}"), 422, "'note'") == "not_exportable"
        )


def test_names_that_a_database_would_confuse_are_refused():
    model = MODELS["softmax"]()
    long = replace(model, classes=["é" * 26 + x for x in "abc"])
    assert to_sql(long, "m:1", "sqlite", "t")
    with pytest.raises(Invalid, match="one column's name"):
        to_sql(long, "m:1", "postgres", "t")
    with pytest.raises(Invalid, match="'probability_a', 'probability_A'"):
        to_sql(replace(model, classes=["a", "A", "b"]), "m:1", "duckdb", "t")
    model = fit_parts([curved_frame(50).rename(columns={"x": "prediction"})]).model
    with pytest.raises(Invalid, match="'prediction'"):
        to_onnx(model, "m:1")


def test_more_columns_than_a_select_holds_are_refused():
    model = fit_parts([curved_frame(50)[["x", "y"]]]).model
    wide = [Layer(np.ones((1, 1700)), np.zeros(1700)), Layer(np.ones((1700, 1)), np.zeros(1))]
    with pytest.raises(Invalid, match=r"1,700 columns .* 1,664"):
        to_sql(replace(model, scorer=Layers(wide)), "m:1", "postgres", "t")


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "mysql", "trino"])
def test_other_dialects_are_marked_and_keep_levels_as_text(dialect):
    query = to_sql(MODELS["logistic"](), "m:1", dialect, "sales.customers")
    assert f"Untested on {dialect}" in query.splitlines()[0]
    (parsed,) = sqlglot.parse(query, dialect)
    assert set(KINDS) <= {x.this for x in parsed.find_all(sqlglot.exp.Literal)}


def test_what_other_dialects_are_translated_from_is_right():
    model, rows = MODELS["linear"](), typed_rows(30, seed=3)
    query = sqlglot.transpile(to_sql(model, "m:1", "snowflake", "new_rows"), "snowflake", "duckdb")
    assert_same(*run_sql("duckdb", query[0], rows)[1:], predict(model, as_json(rows)))
