"""A large file's fractions are parsed as numbers at once, and must mean what their text does."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from app.settings import Limits
from app.tables.formats.opening import open_source
from app.tables.options import ReadOptions
from tests.support.tables import read

SMALL_BLOCKS = Limits(block_kb=2)
NUMBERS = np.random.default_rng(0).normal(50, 20, (400, 2))
LINES = ["a,word,b", *(f"{a:.2f},w{i % 3},{b:.4f}" for i, (a, b) in enumerate(NUMBERS))]


def test_they_come_as_doubles_until_another_cell_does(tmp_path):
    (path := tmp_path / "table").write_text("\n".join([*LINES[:300], "NA,w,1.5", *LINES[300:]]))
    with open_source(path, ReadOptions(), SMALL_BLOCKS) as source:
        kinds = [[x.is_float() for x in batch.cells.dtypes] for batch in source.quickest({"b"})]
    assert kinds[0] == [True, False, False] and kinds[-1] == [False] * 3
    assert kinds == sorted(kinds, reverse=True)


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
    text = "\n".join([*LINES[:place], line, *LINES[place:]]) + "\n"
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
