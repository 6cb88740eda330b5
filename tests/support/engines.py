"""Runs an exported model on typed rows, as a user of each engine would."""

import datetime as dt
import os
import sqlite3
from contextlib import closing
from decimal import Decimal

import duckdb
import numpy as np
import psycopg

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

_TYPES = {
    bool: "boolean",
    int: "bigint",
    float: "double precision",
    Decimal: "decimal(9, 3)",
    str: "text",
    dt.date: "date",
    dt.datetime: "timestamp",
    dt.time: "time",
}


def as_json(rows):
    return [{name: _plain(cell) for name, cell in row.items()} for row in rows]


def _plain(cell):
    if isinstance(cell, Decimal):
        return float(cell)
    return cell.isoformat() if isinstance(cell, dt.date | dt.time) else cell


def _double(cell):
    if isinstance(cell, dt.time):
        return cell.hour * 3600 + cell.minute * 60 + cell.second
    if isinstance(cell, dt.date):
        moment = dt.datetime.fromisoformat(cell.isoformat())
        return (moment - dt.datetime(1970, 1, 1)).total_seconds() / 86400
    return np.nan if cell is None else float(cell)


def run_onnx(content, rows):
    """Predictions, with None for none, and probabilities."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, given = onnxruntime.InferenceSession(content, options), {}
    for each in session.get_inputs():
        cells = [row[each.name] for row in rows]
        if each.type == "tensor(string)":
            given[each.name] = np.array(["" if x is None else str(x) for x in cells], object)
        else:
            given[each.name] = np.array([_double(x) for x in cells], float)
    predictions, *probabilities = session.run(None, given)
    predictions = [None if x == "" or x != x else x for x in predictions.tolist()]
    return predictions, probabilities[0] if probabilities else np.empty((len(rows), 0))


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def run_sql(dialect, query, rows, postgres_url=None, table="new_rows"):
    """The names of the added columns, predictions and probabilities."""
    rows = [{"row": i, **row} for i, row in enumerate(rows)]
    kinds = {x: next((type(r[x]) for r in rows if r[x] is not None), str) for x in rows[0]}
    columns = ", ".join(f"{_quoted(name)} {_TYPES[kind]}" for name, kind in kinds.items())
    connect = {
        "sqlite": lambda: sqlite3.connect(":memory:"),
        "duckdb": lambda: duckdb.connect(config={"threads": 1, "memory_limit": "2GB"}),
        "postgres": lambda: psycopg.connect(postgres_url),
    }
    with closing(connect[dialect]()) as database:
        database.execute(f"CREATE TEMP TABLE {_quoted(table)} ({columns})")
        marks = f"({', '.join(['%s' if dialect == 'postgres' else '?'] * len(kinds))})"
        cells = [
            x for row in (as_json(rows) if dialect == "sqlite" else rows) for x in row.values()
        ]
        database.execute(
            f"INSERT INTO {_quoted(table)} VALUES {', '.join([marks] * len(rows))}", cells
        )
        cursor = database.execute(query)
        names, found = [x[0] for x in cursor.description], sorted(cursor.fetchall())
    assert [row[0] for row in found] == list(range(len(rows)))
    added = [row[len(kinds) :] for row in found]
    return names[len(kinds) :], [x[0] for x in added], np.array([x[1:] for x in added], float)


def assert_same(predictions, probabilities, reply):
    if "classes" in reply:
        assert predictions == reply["predictions"]
        np.testing.assert_allclose(probabilities, reply["probabilities"], rtol=0, atol=1e-9)
    else:
        np.testing.assert_allclose(predictions, reply["predictions"], rtol=1e-9, atol=1e-9)
