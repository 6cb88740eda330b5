"""Requests per second on real tables' rows, with their words, gaps and dates."""

import numpy as np
import pandas as pd

from benchmarks.harness import Row
from benchmarks.load import rates
from benchmarks.servers import TABLE, X, fitserve, keyed, teach
from benchmarks.tables import PLAIN, ames, telco

NUMBERS = "our row of 30 numbers"


def one_by_one(x, model):
    """A hundred different rows."""
    return [keyed(x[i : i + 1], model) for i in range(100)]


def beside_a_plain_route(ours, table, model_type, count, target=None, rounds=3):
    """After the table has been trained on."""
    x, ref = table.x(), table.ref(model_type)
    bodies = one_by_one(x, ref) if count == 1 else keyed(x[:count], ref)
    with table.plain_route(model_type) as plain:
        found, expected = (each.answers(keyed(x[:1000], ref)) for each in (ours, plain))
        assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.9
        found = rates({"ours": (ours.url, bodies), "theirs": (plain.url, bodies)}, rounds)
    work, unit = ("one row", "req/s") if count == 1 else (f"{count:,} rows", "rows/s")
    figures = (count * rate for rate in found.values())
    return Row(f"{table.name}, `{model_type}`, {work}", PLAIN, *figures, unit, target)


def run():
    tables = {telco(): ("logistic", 0.8, 8), ames(): ("linear", 0.6, 6)}
    days = np.random.default_rng(0).integers(0, 1000 * 86400, len(TABLE))
    dated = TABLE.assign(x0=pd.to_datetime(days + 1.6e9, unit="s").astype(str))
    with fitserve() as ours:
        teach(ours), teach(ours, dated, "dated")
        sides = {NUMBERS: (ours.url, one_by_one(X, "m"))}
        sides["date"] = ours.url, one_by_one(dated.drop(columns="y"), "dated")
        for table, (model_type, *_) in tables.items():
            table.train(ours, model_type)
            sides[table] = ours.url, one_by_one(table.x(), table.ref(model_type))
        found = rates(sides)
        work = "One row of 29 numbers and a timestamp"
        yield Row(work, NUMBERS, found["date"], found[NUMBERS], "req/s", 0.8)
        for table, (model_type, of_one, of_many) in tables.items():
            work = f"{table.name}, `{model_type}`, one row"
            yield Row(work, NUMBERS, found[table], found[NUMBERS], "req/s", of_one)
            yield beside_a_plain_route(ours, table, model_type, 1000, of_many)
