"""Shortcuts for the routes that take a file."""

import csv
import io


def scored_rows(server, model, table, **fields):
    """The reply of /predict/file, as a dict of texts for each row."""
    reply = server.upload("/predict/file", table, model=model, **fields)
    assert reply.status_code == 200, reply.text
    return list(csv.DictReader(io.StringIO(reply.text, newline="")))


def evaluated(server, model, table, **fields):
    """The metrics on every labelled row of the table."""
    reply = server.upload(f"/models/{model}/evaluate", table, include_seen=True, **fields)
    assert reply.status_code == 200, reply.text
    return reply.json()


def invoke_with_csv(server, model, table):
    headers = {"Content-Type": "text/csv"}
    return server.post(f"/models/{model}/invocations", content=table, headers=headers)
