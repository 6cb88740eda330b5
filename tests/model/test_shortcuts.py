"""Each quick way gives what the plain one does."""

from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.model.arrays import Inputs
from app.model.dates import read_date
from app.model.fields import CategoryField, CodeField, DateField
from app.model.signature import Signature
from app.model.terms.calendar import Calendar
from app.serving.rows import RowReader

MOMENTS = st.datetimes(datetime(1000, 1, 1), datetime(9999, 1, 1))
CELLS = [None, "", "1", "01", "1.0", "true", "yes", "no", "7", "a", "A", 0, 1, 1.0, 7, 7.5, True]


@given(MOMENTS, st.sampled_from(["%F", "%Ft%R", "%F %T", "%Ft%Tz"]), st.sampled_from([None, "z"]))
def test_iso_dates_are_read_as_their_other_spellings_are(moment, form, zone):
    text = moment.strftime(form)
    assert read_date(text, None, zone=zone) == read_date(text.replace("-", "/"), None, zone=zone)


@pytest.mark.parametrize("text", ["2023-02-29", "2024-01-01 24:00", "2024-01-01 10:00:60"])
def test_so_are_impossible_ones(text):
    assert read_date(text, None) == read_date(text.replace("-", "/"), None)


@given(st.lists(MOMENTS.map(lambda moment: moment.replace(microsecond=0)), min_size=1))
def test_months_weekdays_and_hours_are_python_s(moments):
    sizes = {"month": 12, "weekday": 7, "hour": 24}
    terms = [Calendar(column="d", unit=x, kept=[*range(n)], fill=0) for x, n in sizes.items()]
    signature = Signature((DateField(name="d"),), DateField(name="y"))
    days = np.array([[read_date(str(moment), None)] for moment in moments])
    codes = Calendar.compile(terms, [0, 0, 0], signature)(Inputs(days, days[:, :0]), [])
    assert codes.tolist() == [[x.month - 1, x.weekday(), x.hour] for x in moments]


@given(
    st.sampled_from([CategoryField, CodeField]),
    st.lists(st.sampled_from([x for x in CELLS if x and type(x) is str]), min_size=1, unique=True),
    st.lists(st.sampled_from([*CELLS, False]), min_size=1),
)
def test_a_category_s_usual_cells_mean_what_the_field_reads(kind, levels, cells):
    field = kind(name="c", levels=tuple(levels))
    reader, expected = RowReader(Signature((field,), field)), [[field.read(x)] for x in cells]
    assert reader.read([[cell] for cell in cells]).levels.tolist() == expected
    assert reader.read_columns({"c": cells}).levels.tolist() == expected
