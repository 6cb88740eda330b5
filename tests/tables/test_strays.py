"""Ids that look like dates or numbers are told by their first texts, with the same result."""

import numpy as np
import pandas as pd
import pytest

from app.model.fields import DateField
from app.tables.columns import inference
from tests.support.tables import read

VALUES = {
    "date": lambda i: f"{1 + i % 28}/{1 + i % 12}/{2000 + i % 23}",
    "number": lambda i: f"{i},5",
    "time": lambda i: f"{i % 24}:{i % 60:02}",
}
LOOKALIKES = {"date": "17-{:06}", "number": "{}-1-1-1", "time": "99:99:99:{}"}


def test_a_column_of_ids_is_not_read_to_its_end(monkeypatch):
    seen, read_cell = [], DateField.read
    monkeypatch.setattr(DateField, "read", lambda *given: seen.append(1) or read_cell(*given))
    table = read(pd.DataFrame({"case": [f"17-{i:06}" for i in range(4000)], "y": 1}))
    assert table.columns["case"].type == "text"
    assert 0 < len(seen) < 1000


@pytest.mark.parametrize("kind", VALUES)
def test_the_types_are_those_of_a_whole_reading(monkeypatch, kind):
    random, columns = np.random.default_rng(0), {}
    for strays in (0, 19, 29, 31, 200, 600):
        for kinds in (20, 21, 600):
            cells = [LOOKALIKES[kind].format(i % kinds) for i in range(strays)]
            cells += map(VALUES[kind], range(strays, 600))
            columns[f"first {strays} {kinds}"] = cells
            columns[f"among {strays} {kinds}"] = random.permutation(cells)
    quick = read(pd.DataFrame(columns), header=True).describe()
    monkeypatch.setattr(inference, "is_ruled_out", lambda *_: False)
    assert quick == read(pd.DataFrame(columns), header=True).describe()
    assert {kind, "text"} <= {column["type"] for column in quick["columns"]}
