"""A cell means the same in training and on every route that takes rows."""

import csv
import io
import json
import math

import joblib
import numpy as np
import pytest

from tests.support.random_tables import random_table
from tests.support.scoring import evaluated, invoke_with_csv, scored_rows
from tests.support.server import Server

TABLES = 32
MODELS = [{}, {"model_type": "trees"}, {}, {"model_type": "additive"}, {"model_type": "auto"}]
AMOUNTS = ("number", "date", "time", "duration")
ABOUT_THE_SOURCE = {"evaluated_on", "split", "rows", "findings"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Reads each table in many blocks."""
    with Server(tmp_path_factory.mktemp("small_blocks"), block_kb=2) as running:
        yield running


def train(server, table, **more):
    """The model's card, and the outputs that training computed for the rows with a target."""
    fields = table.fields | more | ({"hyperparameters": ""} if more else {})
    earlier = set(server.files("reports"))
    ref = server.train(table.content, test_size=0, **fields)["model"]
    (report,) = set(server.files("reports")) - earlier
    return server.json(f"/models/{ref}"), joblib.load(report)["outputs"]


def as_arrays(columns):
    return [list(row) for row in zip(*columns.values(), strict=True)]


def as_objects(columns):
    return [dict(zip(columns, row, strict=True)) for row in as_arrays(columns)]


def as_csv(columns):
    text = io.StringIO()
    csv.writer(text).writerows([list(columns), *as_arrays(columns)])
    return text.getvalue()


def with_nan(columns):
    """As pandas holds what is missing."""
    return {
        name: [math.nan if value is None else value for value in values]
        for name, values in columns.items()
    }


def answer(outputs, predictions, warnings):
    """What every route's reply is reduced to. A number's prediction is its only output."""
    warned = sorted((warning["row"], warning["column"], warning["code"]) for warning in warnings)
    if outputs is None:
        return {"outputs": np.c_[predictions], "labels": None, "warnings": warned}
    labels = [label if isinstance(label, str) else json.dumps(label) for label in predictions]
    return {"outputs": np.reshape(outputs, (len(labels), -1)), "labels": labels, "warnings": warned}


def json_answer(reply):
    assert reply.status_code == 200, reply.text
    body = reply.json()
    return answer(body.get("probabilities"), body["predictions"], body["warnings"])


def tensor_answer(reply):
    assert reply.status_code == 200, reply.text
    outputs = {output["name"]: output["data"] for output in reply.json()["outputs"]}
    warnings = json.loads(reply.json()["parameters"].get("warnings", "[]"))
    return answer(outputs.get("predict_proba"), outputs["predict"], warnings)


def file_answer(rows):
    warnings = []
    for place, row in enumerate(rows):
        for warning in filter(None, row["warnings"].split("; ")):
            code, column = warning.split(": ")
            warnings.append({"row": place, "column": column, "code": code})
    predictions = [row["prediction"] for row in rows]
    names = [name for name in rows[0] if name.startswith("probability_")]
    if not names:
        return answer(None, [float(text) for text in predictions], warnings)
    return answer([[float(row[name]) for name in names] for row in rows], predictions, warnings)


def tensor(name, values):
    kind = type(next(value for value in values if value is not None))
    datatype = {bool: "BOOL", int: "INT64", float: "FP64", str: "BYTES"}[kind]
    return {"name": name, "shape": [len(values)], "datatype": datatype, "data": values}


def binary_request(columns):
    """Numbers and booleans go as doubles with NaN for missing, and text with its length."""
    inputs, blobs = [], []
    for name, values in columns.items():
        if any(isinstance(value, str) for value in values):
            texts = [(value or "").encode() for value in values]
            datatype = "BYTES"
            blobs.append(b"".join(len(text).to_bytes(4, "little") + text for text in texts))
        else:
            datatype = "FP64"
            blobs.append(np.array(values, "<f8").tobytes())
        described = {"name": name, "shape": [len(values), 1], "datatype": datatype}
        inputs.append(described | {"parameters": {"binary_data_size": len(blobs[-1])}})
    head = json.dumps({"inputs": inputs}).encode()
    return {
        "content": b"".join([head, *blobs]),
        "headers": {"Inference-Header-Content-Length": str(len(head))},
    }


def answers_by_route(server, ref, table):
    spelled = {column.name: column.cells for column in table.features}
    typed = {column.name: column.values for column in table.features}
    infer = f"/v2/models/{ref}/infer"

    yield "/predict/file", file_answer(scored_rows(server, ref, table.content))
    for form, columns in {"cells": spelled, "typed values": typed}.items():
        bodies = {
            "objects": {"rows": as_objects(columns)},
            "arrays": {"rows": as_arrays(columns)},
            "columns": {"columns": columns},
        }
        for layout, body in bodies.items():
            reply = server.post("/predict", json={"model": ref, **body})
            yield f"/predict, {layout} of {form}", json_answer(reply)

        frame = with_nan(columns)
        layouts = {
            "dataframe_split": {"columns": list(frame), "data": as_arrays(frame)},
            "dataframe_records": as_objects(frame),
            "instances": as_arrays(frame),
            "inputs": frame,
        }
        for layout, body in layouts.items():
            reply = server.post(f"/models/{ref}/invocations", content=json.dumps({layout: body}))
            yield f"MLflow, {layout} of {form}", json_answer(reply)

        inputs = [tensor(name, values) for name, values in columns.items()]
        yield f"V2, {form}", tensor_answer(server.post(infer, json={"inputs": inputs}))
        yield f"V2, binary {form}", tensor_answer(server.post(infer, **binary_request(columns)))

    rows = as_arrays(spelled)
    matrix = {"name": "x", "shape": [len(rows), len(spelled)], "datatype": "BYTES", "data": rows}
    yield "V2, one matrix", tensor_answer(server.post(infer, json={"inputs": [matrix]}))
    yield "MLflow, CSV of typed values", json_answer(invoke_with_csv(server, ref, as_csv(typed)))
    if table.decimal == ".":  # the only mark in MLflow's CSV
        yield "MLflow, CSV of cells", json_answer(invoke_with_csv(server, ref, as_csv(spelled)))


def expected_warnings(table):
    """Every missing number or date is imputed. A blank is a level if a training row had one."""
    warnings = []
    for column in table.features:
        gaps = [row for row, value in enumerate(column.values) if value is None]
        was_trained_on = any(table.target.values[row] is not None for row in gaps)
        if column.type in AMOUNTS or not (was_trained_on or column.type == "text"):
            warnings += [(row, column.name, "imputed") for row in gaps]
    return sorted(warnings)


def flattened(value, path=""):
    if isinstance(value, list):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {path: value}
    return {
        inner: leaf
        for key, item in value.items()
        for inner, leaf in flattened(item, f"{path}/{key}").items()
    }


def scores(metrics):
    return flattened({key: metrics[key] for key in metrics.keys() - ABOUT_THE_SOURCE})


@pytest.mark.parametrize("seed", range(TABLES))
def test_every_route_gives_each_row_the_answer_of_training(server, seed):
    table = random_table(seed)
    card, trained = train(server, table, **MODELS[seed % len(MODELS)])
    ref, labelled = card["ref"], [value is not None for value in table.target.values]
    assert [feature["name"] for feature in card["features"]] == [c.name for c in table.features]
    assert len(trained) == sum(labelled)
    for feature, column in zip(card["features"], table.features, strict=True):
        if column.type in (*AMOUNTS, "text"):
            assert feature["type"] == column.type, column.name
        else:
            assert len(feature["levels"]) == len(set(column.values) - {None}), feature

    first = None
    for route, found in answers_by_route(server, ref, table):
        first = first or found
        assert len(found["outputs"]) == len(labelled), route
        assert found["outputs"][labelled] == pytest.approx(trained, rel=1e-9, abs=1e-9), route
        assert found["outputs"] == pytest.approx(first["outputs"], rel=1e-9, abs=1e-9), route
        assert found["labels"] == first["labels"], route
        assert found["warnings"] == first["warnings"], route
    # Only a row that training dropped can have a date or a number that is new to the model.
    of_known = [(row, *x) for row, *x in first["warnings"] if labelled[row] or "imputed" in x]
    assert of_known == expected_warnings(table)

    on_file, stored = evaluated(server, ref, table.content), server.json("/metrics", model=ref)
    assert on_file["rows"]["test"] == stored["rows"]["train"]
    assert on_file["rows"]["dropped"] == stored["rows"]["dropped"] == labelled.count(False)
    found = scores(on_file)
    for name, score in scores(stored).items():
        if isinstance(score, float):
            assert found[name] == pytest.approx(score, rel=1e-9, abs=1e-9), name
        else:
            assert found[name] == score, name
