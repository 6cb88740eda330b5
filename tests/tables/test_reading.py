"""Bytes to typed columns."""

import io
from datetime import date

import numpy as np
import polars as pl
import pytest

from app.errors import Invalid
from tests.support.tables import cells, codes, read, types

ROWS = [("Oslo", 1.5, 3), ("Rome", 2.25, 4), ("Oslo", -3, 5)]


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("gap", [",", "\t", ";", "|", " ", ", ", "    "])
def test_separators_with_and_without_a_header(gap, header):
    lines = [("city", "x", "n")] * header + ROWS
    table = read("".join(gap.join(map(str, line)) + "\n" for line in lines))
    assert list(table.columns) == (
        ["city", "x", "n"] if header else [f"column_{i}" for i in (1, 2, 3)]
    )
    assert [tuple(row.values()) for row in table.describe()["preview"]] == ROWS
    assert ("no_header" in codes(table.findings)) != header


def test_parquet():
    file = io.BytesIO()
    data = {
        "n": [1, None],
        "x": [0.5, float("nan")],
        "ok": [True, False],
        "on": [date(2024, 2, 1), None],
    }
    pl.DataFrame(data).write_parquet(file)
    assert cells(file.getvalue()) == [(1, 0.5, "true", "2024-02-01"), (None, None, "false", None)]
    with pytest.raises(Invalid, match="damaged"):
        read(file.getvalue()[:-20])


def test_types_come_from_the_whole_column():
    body = "1,1\n" * 5000 + "1.5,low\n" * 400
    assert types("a,b\n" + body) == ["number", "category"]


def test_missing_numbers():
    assert cells("x,y\n1,a\n,a\n?,a\nNA,a\n ,a\n") == [(1, "a")] + [(None, "a")] * 4


def test_read_options():
    assert cells("1:2\n3:4\n", delimiter=":", header=True) == [(3, 4)]
    assert list(read("1,2\n3,4\n", column_names=["a", "b"]).columns) == ["a", "b"]
    assert cells("a,b\n1,2\n", column_types={"A": "category"}) == [("1", 2)]
    assert cells("a,b\n-200.0,unknown\n1,x\n", na_values=["-200", "unknown"])[0] == (None, None)
    with pytest.raises(Invalid, match="3 names for 2 columns"):
        read("1,2\n", column_names=["a", "b", "c"])


@pytest.mark.parametrize("row", ["1,2", "1,2,3,4", '1,"2,3'])
@pytest.mark.parametrize("before", [1, 5000])
def test_a_broken_row_is_named_by_its_line(monkeypatch, row, before):
    monkeypatch.setenv("FITSERVE_BLOCK_KB", "1")
    with pytest.raises(Invalid, match=f"(?i)line {before + 2} "):
        read("a,b,c\n" + "1,2,3\n" * before + row + "\n1,2,3\n1,2,3\n")


@pytest.mark.parametrize("content", [b"", b"\n \n", b"a,b\n", bytes(range(256)) * 9])
def test_a_file_without_a_table(content):
    with pytest.raises(Invalid):
        read(content)


@pytest.mark.parametrize(
    "late",
    [
        "1.5,2,a",
        "NA,?,a",
        ",,",
        '"1,234.5",$3,a',
        "oops,2,a",
        "inf,2,a",
        "1.5,007,a",
        "x,n,kind",
        "Total,9,",
    ],
)
def test_a_file_reads_the_same_in_one_block_or_many(monkeypatch, late):
    body = "".join(f"{i}.25,{i % 7},{'ab'[i % 2]}\n" for i in range(900))
    text = f"x,n,kind\n{body}{late}\n{body}"
    whole = read(text)
    monkeypatch.setenv("FITSERVE_BLOCK_KB", "1")
    parts = read(text)
    assert parts.describe() == whole.describe()
    for name, column in whole.columns.items():
        np.testing.assert_array_equal(parts.columns[name].values, column.values)


def test_na_stays_a_level_in_a_column_that_only_starts_as_numbers(monkeypatch):
    monkeypatch.setenv("FITSERVE_BLOCK_KB", "1")
    column = read("code,y\n" + "1,a\n2,a\nNA,a\n" * 900 + "EU,a\n" * 900).columns["code"]
    assert (column.field.levels, column.missing.sum()) == (("1", "2", "EU", "NA"), 0)
