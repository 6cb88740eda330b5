"""Rows of totals, and rows that only look like them."""

import pytest

from app.settings import Limits
from app.tables.layout import odd_rows
from tests.support.sources import read_cells

LEVELS = "good,1\npoor,1\ngood,1\n"


@pytest.mark.parametrize(
    "text",
    [
        f"rating,qty\n{LEVELS}average,3\n",
        f"rating,qty\n{LEVELS}average,3\n{LEVELS}",
        f"cover,qty\n{LEVELS}total,3\n{LEVELS}total,1\ntotal,2\n{LEVELS}",
        "cover,qty,price\nsome,1,5\nnone,1,6\nsome,1,7\ntotal,3,9\nnone,2,4\n",
        "a,b\n1,1\n2,3\n3,2\n6,6\n",
        "a,b\n10,10\n20,30\n30,20\n60,60\n",
        "who,a,b\nAnn,1,1\nBob,2,3\nCy,3,2\nDi,6,6\n",
    ],
)
def test_a_sum_by_chance_is_data(text):
    assert read_cells(text).odd == {}


@pytest.mark.parametrize(
    "text",
    [
        "who,a\nAnn,1\nBob,2\nCy,3\nTotal,6\n",
        "who,a,b\nAnn,1,1\nBob,2,3\nCy,3,2\n,6,6\n",
        "who,a,b\nAnn,10.5,-1\nBob,20.25,33\nCy,3,-2\nAll,33.75,30\n",
        "who;a;b\nAnn;1.200;0,5\nBob;300;1,5\nCy;50;2\nSumme;1.550;1,33\n",
        'who,a\nAnn,"$1,200"\nBob,($200)\nCy,$5\nTotal,"$1,005"\n',
        "year,a\n2021,1\n2022,2\n2023,6\nAverage,3\n",
    ],
)
def test_totals_of_a_short_table(text):
    assert read_cells(text).odd == {5: "totals_row"}


@pytest.mark.parametrize("block_kb", [0.1, 1, 8192])
def test_sections_may_span_blocks(block_kb):
    section = "a,1.5,2\nb,-0.5,1\n" * 150
    text = f"k,x,y\n{section}Subtotal,150,450\n{section}Subtotal,150,450\n,300,900\n"
    cells = read_cells(text + ",,\n" * 50, Limits(block_kb=block_kb))
    assert [line for line, code in cells.odd.items() if code == "totals_row"] == [302, 603, 604]


@pytest.mark.parametrize("block_kb", [1, 8192])
def test_a_large_last_row_that_is_no_sum_is_data(block_kb):
    assert read_cells("x,y\n" + "1,2\n" * 2000 + "9000,9000\n", Limits(block_kb=block_kb)).odd == {}


def test_a_level_called_total_leaves_the_grand_total_to_be_found():
    text = "sex,x,y\n" + "Male,3,1\nFemale,4,1\nTotal,7,2\n" * 50 + "Total,700,200\n"
    assert read_cells(text).odd == {152: "totals_row"}


def test_plain_data_is_never_added_up(monkeypatch):
    monkeypatch.delattr(odd_rows, "find_totals")
    text = "id,x,season\n" + "".join(f"{i},{i % 17}.5,summer{i}\n" for i in range(5000))
    assert len(read_cells(text, Limits(block_kb=8)).data) == 5000
