"""POST /predict."""

import io
import json
import socket
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from app.serving import requests
from app.serving.cache import ModelCache
from app.serving.codec import serve
from app.serving.cost import Costly
from app.serving.predictor import Predictor
from app.settings import Settings
from app.storage.storage import Storage
from tests.support.server import KEY, problem
from tests.support.tables import churn_frame, classes_frame, fit

ROW = {"age": 30, "plan": "pro", "spend": 41.5}


@pytest.mark.parametrize(
    "same",
    [
        {"spend": 41.5, "plan": "pro", "age": 30, "extra": [1]},
        [30, "pro", 41.5],
        ROW | {"age": 30.0},
        ROW | {"age": "30", "spend": " 4.15e1"},
    ],
)
def test_spellings_of_one_row(server, churn, same):
    assert server.predict(churn, [ROW, same]) == server.predict(churn, [ROW, ROW])


def test_fractions_count_in_a_column_of_whole_numbers(server, churn):
    answer = server.predict(churn, [ROW | {"age": age} for age in (41, 41.9, 42)])
    young, middle, old = (yes for _, yes in answer["probabilities"])
    assert young > middle > old


def test_unseen_and_missing_values_are_answered_and_reported(server, churn):
    rows = [ROW, ROW | {"plan": "green"}, ROW | {"age": None, "plan": None}]
    assert server.predict(churn, rows)["warnings"] == [
        {"row": 1, "column": "plan", "code": "unseen_category"},
        {"row": 2, "column": "age", "code": "imputed"},
        {"row": 2, "column": "plan", "code": "imputed"},
    ]


@pytest.mark.parametrize(
    ("row", "mentions"),
    [
        *[
            (f'[1, "pro", {bad}]', ["Row 1", "'spend'", bad])
            for bad in ("NaN", "-Infinity", "1e999")
        ],
        *[(f'[{bad}, "pro", 1]', ["Row 1", "'age'"]) for bad in ('"abc"', "true", "[1]", "1e300")],
        ('[1, {"a": 1}, 1]', ["Row 1", "'plan'"]),
        ("[1, NaN, 1]", ["Row 1", "'plan'"]),
        ("[1, 2]", ["Row 1", "2 values", "takes 3"]),
        ('{"age": 1, "plan": "pro"}', ["Row 1", "'spend'"]),
        ('"age"', ["Row 1"]),
        ("[1, ", ["JSON"]),
        ('[1, "\\ud800", 1]', ["JSON"]),
    ],
)
def test_bad_rows_are_named(server, churn, row, mentions):
    body = f'{{"model": "{churn}", "rows": [[1, "pro", 1], {row}]}}'
    problem(server.post("/predict", content=body), 422, *mentions)


def test_bad_requests(server, churn):
    asked = {"model": churn, "rows": [ROW]}
    problem(server.post("/predict", json=asked | {"treshold": 1}), 422, "Did you mean 'threshold'")
    problem(server.post("/predict", json=asked | {"threshold": 2}), 422, "'threshold'")
    problem(server.post("/predict", json={"model": churn}), 422, "'rows' is required")
    problem(server.post("/predict", json=[]), 422, "object")
    problem(server.post("/predict?threshold=0.3", json=asked), 422, "threshold")
    problem(server.post("/predict", json=asked | {"model": "nobody"}), 404, "'nobody'")
    problem(server.get("/predict"), 405)


def test_no_rows(server, churn):
    answer = server.predict(churn, [])
    assert [answer[key] for key in ("predictions", "probabilities", "warnings")] == [[], [], []]


def test_extreme_scores(server, churn):
    answer = server.predict(churn, [ROW | {"age": 1e6}, ROW | {"age": -1e6}])
    assert answer["probabilities"] == [[1, 0], [0, 1]]


def test_the_threshold_acts_on_the_rare_class(server):
    table = churn_frame().replace({"yes": "default", "no": "paid"})
    ref = server.train(table, "churn", threshold=0.3)["model"]
    answer = server.predict(ref, table.to_dict("records"))
    risk = np.array(answer["probabilities"])[:, 0]
    assert (answer["positive_class"], answer["threshold"]) == ("default", 0.3)
    assert answer["predictions"] == np.where(risk >= 0.3, "default", "paid").tolist()
    assert server.json(f"/models/{ref}/coefficients")["terms"][1]["estimate"] < 0


def test_several_classes_can_abstain(server):
    table = classes_frame(classes=3)
    ref = server.train(table, task="classification")["model"]
    answer = server.predict(ref, table.to_dict("records"), threshold=0.8)
    expected = [int(np.argmax(p)) if max(p) >= 0.8 else None for p in answer["probabilities"]]
    assert answer["predictions"] == expected
    assert set(expected) == {0, 1, 2, None}


def test_regression(server):
    table = pd.DataFrame({"x": range(30), "y": np.arange(30) * 2.5})
    ref = server.train(table, model_type="linear")["model"]
    answer = server.predict(ref, [{"x": 100}, [2]])
    far = [{"row": 0, "column": "x", "code": "out_of_range"}]
    assert answer == {"model": ref, "predictions": pytest.approx([250, 5]), "warnings": far}
    problem(server.post("/predict", json={"model": ref, "rows": [], "threshold": 0.5}), 422)


def test_the_example_is_accepted(server, churn):
    example = server.json(f"/models/{churn}")["example"]
    assert server.post("/predict", json=example).json()["warnings"] == []


def test_the_artifact_is_plain_data(server, churn):
    def kinds(value):
        inside = (
            value.values() if type(value) is dict else value if type(value) in (list, tuple) else []
        )
        return {type(value)}.union(*map(kinds, inside))

    data = joblib.load(io.BytesIO(server.get(f"/models/{churn}/artifact").content))
    assert data["format"] == 2
    assert kinds(data) <= {dict, list, tuple, str, int, float, bool, type(None), np.ndarray}


def test_the_cache_is_bounded_and_a_hit_asks_no_database(server, churn):
    other = server.train(churn_frame(), "churn")["model"]
    storage = Storage(Settings(store=str(server.store)))
    cache = ModelCache(storage.models, capacity=1)
    cache.close()
    cache.get(churn)
    queries = []
    sa.event.listen(storage.database.engine, "before_execute", lambda *query: queries.append(query))
    assert (cache.get(churn).ref, queries) == (churn, [])
    assert cache.get(other).ref == other
    assert cache.peek(churn) is None


def test_an_alias_move_costs_the_same_queries_however_many_models_are_loaded(server):
    name = server.train(churn_frame(), "churn", name="many-loaded")["model"].partition(":")[0]
    for number in range(1, 12):
        server.post(f"/models/{name}:1/versions", json={"threshold": number / 20})
    storage = Storage(Settings(store=str(server.store)))
    (cache := ModelCache(storage.models, capacity=2**30)).close()
    queries, counts = [], []
    sa.event.listen(storage.database.engine, "before_execute", lambda *query: queries.append(query))
    server.put(f"/models/{name}/aliases/live", json={"version": 1})
    for version, loaded in ((2, 2), (1, 12)):
        for ref in ("live", *range(1, loaded + 1)):
            cache.get(f"{name}:{ref}")
        server.put(f"/models/{name}/aliases/live", json={"version": version})
        queries.clear()
        cache.refresh()
        counts.append(len(queries))
        assert cache.peek(f"{name}:live").ref == f"{name}:{version}"
    assert counts[0] == counts[1]


def test_the_api_process_loads_no_training_library():
    heavy = {"sklearn", "scipy", "polars", "matplotlib", "dask", "distributed", "onnx", "sqlglot"}
    code = f"import sys, app.main; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("gap", [False, True])
@pytest.mark.parametrize("count", [3, 300, 60_000])
def test_every_layout_and_size_gives_one_answer(server, churn, count, gap):
    table = churn_frame(count).drop(columns="churn").astype(object)
    table.loc[2, "spend"] = None if gap else 7
    keyed = server.predict(churn, table.to_dict("records"))
    for body in ({"rows": table.to_numpy().tolist()}, {"columns": table.to_dict("list")}):
        answer = server.post("/predict", json={"model": churn, **body}).json()
        np.testing.assert_allclose(answer["probabilities"], keyed["probabilities"], atol=1e-14)
        assert answer["warnings"] == keyed["warnings"]
    alone = server.predict(churn, table[:3].to_dict("records"))
    np.testing.assert_allclose(alone["probabilities"], keyed["probabilities"][:3], atol=1e-14)


def test_large_and_column_bodies_have_the_same_errors(server, churn):
    rows = '[30, "pro", 1.5],' * 100_000
    for bad in ("NaN", '"abc"'):
        body = f'{{"model": "{churn}", "rows": [{rows} [30, "pro", {bad}]]}}'
        problem(server.post("/predict", content=body), 422, "Row 100000", "'spend'")
    columns = {"age": [1, 2], "plan": ["pro", "pro"], "spend": [1]}
    problem(
        server.post("/predict", json={"model": churn, "columns": columns}), 422, "'spend' has 1"
    )
    problem(
        server.post("/predict", json={"model": churn, "columns": columns, "rows": []}), 422, "both"
    )


@pytest.mark.parametrize("shape", [(1, 3), (15, 15), (16, 16), (300, 30)])
def test_the_quick_path_equals_the_general_one(shape):
    table = classes_frame(columns=shape[1]).round(1).rename(columns={"x0": "é x"})
    predictor, x = Predictor("m:1", fit(table).model), table.drop(columns="y")[: shape[0]]
    whole_numbers = x.astype(int).to_numpy().tolist()
    for rows in (x.to_dict("records"), whole_numbers, [[None] * shape[1], *whole_numbers]):
        body = json.dumps({"rows": rows, "model": "m"}).encode()
        quick, general = requests.parse_for(predictor, "m", body), requests.parse(body)
        found, expected = (serve(requests.CODEC, predictor, each)[0] for each in (quick, general))
        assert found == expected
    np.testing.assert_array_equal(predictor.reader.read(whole_numbers).numbers, whole_numbers)


def test_awkward_column_names(server, churn):
    ref = server.train(
        classes_frame(columns=2).rename(columns={"x0": 'a"\\', "x1": "model"}).assign(model="a")
    )["model"]
    for _ in range(2):
        body = {"rows": [{"model": churn, 'a"\\': 1}], "model": ref}
        assert server.post("/predict", json=body).json()["model"] == ref


def test_cells_that_are_slow_to_read_are_left_to_a_worker(server, churn):
    reader = Predictor("m:1", fit(churn_frame(), "churn").model, most_cells=100).reader
    assert len(reader.read([ROW] * 400).numbers) == 400
    for rows in ([ROW] * 1000, [ROW | {"age": "30"}] * 101, [ROW | {"plan": "new"}] * 101):
        with pytest.raises(Costly):
            reader.read(rows)
    rows = [ROW | {"age": "30"}] * 9000
    expected = server.predict(churn, [ROW] * 9000)
    assert server.predict(churn, rows) == expected
    assert server.post(f"/models/{churn}/invocations", json={"instances": rows}).json() == expected


def test_a_caller_that_has_only_finished_sending_gets_its_answer(server, churn):
    expected, body = server.predict(churn, [ROW]), json.dumps({"model": churn, "rows": [ROW]})
    head = f"POST /predict HTTP/1.1\r\nAuthorization: Bearer {KEY}\r\nContent-Length: {len(body)}"
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as caller:
        caller.sendall(f"{head}\r\n\r\n{body}".encode())
        caller.shutdown(socket.SHUT_WR)
        reply = caller.makefile("rb").read()
    assert json.loads(reply.partition(b"\r\n\r\n")[2]) == expected
