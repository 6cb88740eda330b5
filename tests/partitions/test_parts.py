"""Several files are one table, in memory and in partitions alike."""

import numpy as np
import pandas as pd
import pytest

from app.errors import Invalid
from tests.support.stored import TINY, fit_parts, in_parts
from tests.support.tables import churn_frame, codes, estimates, fit

pytestmark = pytest.mark.parametrize("memory", [None, TINY], ids=["in memory", "in partitions"])
TABLE = churn_frame(4500)


def levels(trained, name):
    return next(x["levels"] for x in trained.card["features"] if x["name"] == name)


def test_a_part_in_another_date_order_than_the_given_one_is_refused(memory):
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(TABLE.index * 37 % 365, "D")
    a, b = in_parts(TABLE.assign(on=days), 2)
    parts = [x.to_csv(index=False, date_format=y) for x, y in ((a, "%d/%m/%Y"), (b, "%m/%d/%Y"))]
    options = {"date_order": "dmy", "column_types": {"on": "date"}}
    with pytest.raises(Invalid, match=r"part 2.*read as 'dmy'"):
        fit_parts(parts, "churn", memory, options)


def test_each_part_has_its_own_dialect_and_order(memory):
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(TABLE.index * 37 % 365, "D")
    table = TABLE.assign(on=days, size=(TABLE.index % 977 + 1000) / 1000)
    a, b, c, d = in_parts(table, 4)
    parts = [
        a.to_csv(index=False, date_format="%m/%d/%Y"),
        b[b.columns[::-1]].to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y"),
        c.rename(columns=str.upper).to_parquet(index=False),
        d.to_csv(index=False, sep="\t").encode("utf-16"),
    ]
    found, whole = fit_parts(parts, "churn", memory, test_size=0), fit(table, "churn", test_size=0)
    assert (found.card["partitions"] > 1) == bool(memory)
    assert estimates(found) == pytest.approx(estimates(whole), rel=1e-6, abs=1e-8)


def test_a_level_or_a_class_in_one_row_of_one_part(memory):
    table = TABLE.copy()
    table.loc[3333, "plan"], table.loc[4111, "churn"] = "plus", "nyet"
    trained = fit_parts(in_parts(table, 3), "churn", memory, test_size=0)
    assert "plus" in levels(trained, "plan") and trained.card["classes"] == ["no", "nyet", "yes"]


def test_a_column_that_is_numbers_in_one_part_keeps_its_spellings(memory):
    table = TABLE.assign(version=np.where(TABLE.index % 2, "1.10", "1.1"))
    table.loc[3000:, "version"] = "beta"
    assert levels(fit_parts(in_parts(table, 3), "churn", memory), "version") == [
        "1.1",
        "1.10",
        "beta",
    ]


def test_an_error_names_its_part_and_line(memory):
    table = TABLE.astype({"age": str})
    table.loc[1777, "age"] = "5 or so"
    with pytest.raises(Invalid, match=r"line 279 of part 2 \('p2.csv'\) has '5 or so'"):
        fit_parts(in_parts(table, 3), "churn", memory)
    first, second = in_parts(TABLE, 2)
    with pytest.raises(Invalid, match=r"In part 2 \('p2.csv'\).*2252"):
        fit_parts([first, second.to_csv(index=False) + "1,2,3,4,5\n1,pro,2,no\n"], "churn", memory)
    with pytest.raises(Invalid, match=r"part 2 \('p2.csv'\) has no column 'age'"):
        fit_parts([first, second.drop(columns="age")], "churn", memory)
    assert fit_parts([first, second.drop(columns="age")], "churn", memory, exclude=["age"]).model


def test_dropped_rows_are_counted_in_all_parts(memory):
    table = TABLE.assign(churn=TABLE.churn.where(TABLE.index % 9 > 0), w=TABLE.index % 5)
    card = fit_parts(in_parts(table, 3), "churn", memory, weight="w").card
    said = {each["code"]: each["message"] for each in card["findings"]}
    assert "500 rows" in said["missing_target"] and "800 rows" in said["zero_weight"]
    assert card["rows"]["dropped"] == 1300 and sum(card["rows"].values()) == 4500
    assert "small_class" not in codes(card["findings"])


@pytest.mark.parametrize("row", [777, 3003, 3010])
def test_one_decimal_point_is_not_overlooked_beside_one_comma(memory, row):
    sizes = [f"1.{200 + i % 700}" for i in TABLE.index]
    sizes[row], sizes[3001] = "1.55", "1,5"
    text = TABLE.assign(size=sizes).to_csv(index=False, sep=";")
    with pytest.raises(Invalid, match="line 3003 has '1,5'"):
        fit_parts([text], "churn", memory)


def test_a_part_takes_no_decimal_mark_from_one_with_another_delimiter(memory):
    a, b = in_parts(TABLE.assign(size=1.001 + TABLE.index % 9 / 500), 2)
    parts = [a, b[["churn", "size"]].to_csv(index=False, sep=";", float_format="%.3f", decimal=",")]
    with pytest.raises(Invalid, match=r"In part 2.*decimal mark or a thousands mark"):
        fit_parts(parts, "churn", memory, features=["size"])
