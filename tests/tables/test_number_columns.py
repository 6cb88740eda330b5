"""A large file's plain numbers are parsed at once, and must mean what their text does."""

from itertools import groupby

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from polars import Float64, Int64, String

from app.settings import Limits
from app.tables.formats.opening import open_source
from app.tables.options import ReadOptions
from tests.support.tables import read

SMALL_BLOCKS = Limits(block_kb=2)
NUMBERS = np.random.default_rng(0).normal(50, 20, (400, 2))
LINES = ["a,word,b", *(f"{a:.2f},w{i % 3},{b:.4f}" for i, (a, b) in enumerate(NUMBERS))]
WHOLE = ["a,word,b", *(f"{int(a)},w{i % 3},{int(b)}.0" for i, (a, b) in enumerate(NUMBERS))]


def types_by_batch(tmp_path, lines, as_text=()):
    (path := tmp_path / "table").write_text("\n".join(lines))
    with open_source(path, ReadOptions(), SMALL_BLOCKS) as source:
        found = [batch.cells.dtypes for batch in source.quickest(set(as_text))]
    return [types for types, _ in groupby(found)]


def test_a_column_comes_as_numbers_until_another_cell_does(tmp_path):
    lines = [*LINES[:300], "NA,w,1.5", *LINES[300:]]
    after = [String, String, Float64]
    assert types_by_batch(tmp_path, lines) == [[Float64, String, Float64], after]
    assert types_by_batch(tmp_path, lines, {"b"}) == [[Float64, String, String], [String] * 3]


@pytest.mark.parametrize("line", ["007,w,1.0", "-07,w,1.0", "+7,w,1.0", "7,w,-0", "7,w,07"])
def test_whole_numbers_come_as_text_once_a_spelling_would_be_lost(tmp_path, line):
    lines = [*WHOLE[:250], "1,2024-01-01 05:00,-0.0", *WHOLE[250:], line]
    assert types_by_batch(tmp_path, lines) == [[Int64, String, Float64], [String] * 3]


@pytest.mark.parametrize("place", [30, 401])
@pytest.mark.parametrize(
    "line",
    [
        *(f"{cell},w1,{cell}" for cell in ("", " ", "NA", "nan", "-nan", "inf", "1e999", "007")),
        *(f"{cell},w1,2.5" for cell in ("1.234", '"1,5"', '"2.50"', '""', " 3.5 ", "5%", "x")),
        *("", ",,", LINES[0], f"{NUMBERS.round(2)[:, 0].sum():.2f},Total,"),
    ],
)
def test_any_line_means_the_same(line, place):
    assert_same([*LINES[:place], line, *LINES[place:]])


@pytest.mark.parametrize("place", [30, 401])
@pytest.mark.parametrize(
    "cell",
    [
        *("", " ", "NA", "nan", "inf", "x", "1.5", "1.234", "1e3", "+5", "-0", "-05", "5 "),
        *("007", " 007", "\t007", '"007"', '" 007"', "00", "9007199254740993", "1" * 25),
    ],
)
def test_any_cell_among_whole_numbers_means_the_same(cell, place):
    assert_same([*WHOLE[:place], *[f"{cell},w1,{cell}"] * 6, *WHOLE[place:]])


def assert_same(lines):
    text = "\n".join(lines) + "\n"
    quick, whole = read(text, SMALL_BLOCKS), read(text)
    assert quick.describe() == whole.describe()
    for name, column in whole.columns.items():
        assert quick.columns[name].field == column.field
        assert_array_equal(quick.columns[name].values, column.values)


def test_their_point_settles_another_columns_mark():
    text = "a;b\n" + "".join(
        f"{a:.2f};{1 + i % 9}.{100 + i}\n" for i, a in enumerate(NUMBERS[:, 0])
    )
    assert read(text, SMALL_BLOCKS).describe() == read(text).describe()
