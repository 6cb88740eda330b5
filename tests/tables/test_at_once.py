"""A column that is read at once has, to the last bit, what each cell gives alone."""

import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from app.model.fields import DateField, Field, NumberField
from app.tables.columns.cells import BatchCells, as_text_cells
from tests.support.tables import read

DAYS = ["2024-03-10", "2024-10-06", "3/4/2024", "31.12.69", "Jan 5, 2024", "2023-02-29"]
DAYS += ["9999-12-31", "0001-01-01", "1883-11-18", "x", "", "２０２４-01-01"]
OFFSETS = ["", "", "Z", " UTC", "-05:00", "+0530", " GMT+01", "+99:00", " ", " x"]
FIELDS = [
    DateField(name="on"),
    DateField(name="on", order="dmy", zone=None, first_year=1900),
    DateField(name="on", order="mdy", zone="America/New_York"),
    DateField(name="on", order="ymd", zone="Australia/Lord_Howe"),
    DateField(name="on", zone="+09:00", na_values=("2024-03-10 00:00",)),
]


def assert_as_one_by_one(field, texts):
    series = pl.Series([*texts, None, "NA", ""])
    for cells in (as_text_cells(series), BatchCells(series)):
        found, expected = field.read_column(cells), Field.read_column(field, cells)
        assert_array_equal(found.values, expected.values)
        assert_array_equal(found.bad_rows, expected.bad_rows)
    assert len(texts) / 20 < np.isfinite(found.values).sum() < len(texts)


@pytest.mark.parametrize("field", FIELDS)
def test_timestamps(field):
    rng = random.Random(0)

    def timestamp():
        hour = rng.choice(["{}", "{:02}"]).format(rng.randrange(26))
        seconds = rng.choice(["", f":{rng.randrange(62):02}", f":{60 * rng.random():09.6f}", ":٠٥"])
        clock = f"{hour}:{rng.randrange(62):02}{seconds}{rng.choice(['', '', '', ' PM', 'am'])}"
        return (
            rng.choice(DAYS) + rng.choice(["T", " ", ", ", "", " T"]) + clock + rng.choice(OFFSETS)
        )

    texts = [timestamp() for _ in range(8000)] + DAYS + ["2024-03-10 00:00"]
    assert as_text_cells(pl.Series(texts)).timestamps()
    assert_as_one_by_one(field, texts)


@pytest.mark.parametrize("decimal", ".,")
def test_amounts(decimal):
    rng = random.Random(0)

    def amount():
        number = rng.choice(["{:,.2f}", "{:,.0f}", "{:.3f}", "0{:,.0f}", "{:,.1f},5", "{:.0e}"])
        number = number.format(10 ** rng.uniform(-1, 8))
        number = number.translate(str.maketrans(".,", rng.choice([".,", ",."])))
        before, after = ["", "", "$", "-", "-€", "£-", "$ "], ["", "", "", " €", "£", "%"]
        return rng.choice(before) + number + rng.choice(after)

    field = NumberField(name="sum", decimal=decimal, largest=1e7, na_values=("$1",))
    assert_as_one_by_one(field, [amount() for _ in range(5000)])


@pytest.mark.parametrize("rows", [20, 400])
def test_a_listed_number_goes_by_its_value(rows):
    cells = ["999.000", "999", "999,0", *(f"1.{100 + i},50" for i in range(rows))]
    table = read("sum;n\n" + "".join(f"{cell};1\n" for cell in cells), na_values=["999"])
    assert_array_equal(table.columns["sum"].values[:4], [999_000, np.nan, np.nan, 1100.5])


def test_a_log_across_summer_time_keeps_its_local_clock():
    start, zone = datetime.fromisoformat("2024-03-01T00:00Z"), ZoneInfo("Europe/Berlin")
    times = [(start + timedelta(seconds=1234.5 * i)).astimezone(zone) for i in range(4000)]
    table = read(pd.DataFrame({"at": [x.isoformat() for x in times], "y": 1}))
    local = pd.Series([x.replace(tzinfo=None) for x in times]) - pd.Timestamp(0)
    assert_allclose(table.columns["at"].values, local / pd.Timedelta(days=1), rtol=1e-15)
