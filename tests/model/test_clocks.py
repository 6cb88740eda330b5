"""Hours of the day, times and durations."""

import io
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from app.model.clocks import clock_text
from app.model.fields import BadCell, DurationField, TimeField
from app.serving.predictor import Predictor
from tests.support.tables import fit, plan, read

DURATION = DurationField(name="d")


@given(st.integers(-(10**11), 10**11))
def test_durations_read_as_python_and_pandas_write_them(milliseconds):
    span = timedelta(milliseconds=milliseconds)
    seconds = span.total_seconds()
    iso = ("-" if seconds < 0 else "") + pd.Timedelta(abs(span)).isoformat()
    for cell in (str(span), str(pd.Timedelta(span)), iso, clock_text(seconds), seconds):
        assert DURATION.read(cell) == pytest.approx(seconds, abs=1e-6), cell


@pytest.mark.parametrize(
    ("cells", "kind", "seconds"),
    [
        (["18:30", "0:05", "24:00"], "time", [66600, 300, 86400]),
        (["6:30 PM", "12:00 am", "12:15 p.m.", "7am"], "time", [66600, 0, 44100, 25200]),
        (["18.00.00", "07.30.15"], "time", [64800, 27015]),
        (["1:23:45", "0:00:07"], "duration", [5025, 7]),
        (["37:15", "8:00"], "duration", [134100, 28800]),
        (["59:30", "1:02:10"], "duration", [3570, 3730]),
        (["3:07.5", "3:09"], "duration", [187.5, 189]),
        (["P1DT2H", "PT90M", "P1W"], "duration", [93600, 5400, 604800]),
        (["2 days 03:00:00", "1 day", "NA"], "duration", [183600, 86400, np.nan]),
        (["P1", "P2", "PT1"], "category", None),
        (["2:1", "0:0", "16:9"], "category", None),
        (["30 days"] * 30 + ["60 days", "at once"], "category", None),
    ],
)
def test_a_column_gets_its_type(cells, kind, seconds):
    column = read(pd.DataFrame({"x": cells, "y": range(len(cells))})).columns["x"]
    assert (column.type, column.problem) == (kind, None)
    if seconds:
        assert_allclose(column.values, seconds)


@pytest.mark.parametrize("cell", ["25:00", "13:00 pm", "18:61", "18", 18.5, "18.30", "P1D"])
def test_what_is_no_time_is_refused(cell):
    with pytest.raises(BadCell):
        TimeField(name="t").read(cell)


def test_a_target_of_a_few_times_has_classes():
    slots = ["09:00", "12:30", "18:00"]
    table = pd.DataFrame({"x": range(30), "y": slots * 10})
    assert plan(table).target.classes == slots


def as_parquet(spans):
    pl.DataFrame({"took": spans, "y": range(len(spans))}).write_parquet(file := io.BytesIO())
    return file.getvalue()


def as_workbook(spans):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet, style = book.add_worksheet(), book.add_format({"num_format": "[h]:mm:ss"})
        sheet.write_row(0, 0, ["took", "y"])
        for row, span in enumerate(spans):
            sheet.write_number(row + 1, 0, span / timedelta(days=1), style)
            sheet.write_number(row + 1, 1, row)
    return file.getvalue()


@pytest.mark.parametrize("saved", [as_parquet, as_workbook])
def test_a_files_own_durations_mean_what_their_spellings_do(saved):
    trained = fit(saved([timedelta(hours=5 * i) for i in range(9)]), model_type="linear")
    predictor = Predictor("m:1", trained.model)
    inputs = predictor.reader.read([["30:00:00"], ["P1DT6H"], ["1 days 06:00:00"], [108000]])
    assert_allclose(predictor.answer(inputs)["predictions"], 6)


def test_each_hour_has_an_effect_only_where_times_vary():
    moments = pd.date_range("2024-03-01", periods=24 * 12, freq="h")
    table = pd.DataFrame({"at": moments, "y": 5.0 * (moments.hour == 8) + (moments.hour == 17)})
    terms = fit(table, model_type="linear").report["coefficients"]["terms"]
    effects = {term["term"]: term["estimate"] for term in terms if abs(term["estimate"]) > 1e-6}
    assert effects == pytest.approx({"at.hour=08": 5, "at.hour=17": 1})
    times = table.assign(at=moments.strftime("%H:%M"))
    assert (
        fit(times, model_type="linear", hyperparameters={"alpha": 1}).card["summary"]["r2"] > 0.98
    )
    days = pd.DataFrame({"at": [*pd.date_range("2024-03-01", periods=8), None], "y": range(9)})
    names = fit(days, model_type="linear", test_size=0).model.encoder.names
    assert not [name for name in names if "hour" in name]
