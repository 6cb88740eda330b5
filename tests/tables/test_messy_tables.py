"""The shapes and spellings that files come in."""

import csv
import gzip
import io
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import Invalid, TooLarge
from app.settings import Limits
from tests.support.tables import cells, codes, plan, read, types, workbook, zipped

BODY = "".join(f"{'ab'[i % 2]},{i}.5,{i % 3}\n" for i in range(12))
HEADER = "kind,x,y\n"


def column(*texts, gap=",", **options):
    """The first column's preview, from a file that spells it so."""
    lines = [f'"{text}"{gap}a' for text in texts]
    return [row[0] for row in cells("\n".join([f"x{gap}y", *lines]), **options)]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Sales, by kind\n\n" + HEADER + BODY, "title_rows"),
        ("Exported,2024-01-05,\nBy,Ann,\n,,\n".replace(",\n", "\n") + HEADER + BODY, "title_rows"),
        ("Report,,\n" + HEADER + BODY, "title_rows"),
        ("who,size,size\n" + HEADER + BODY, "title_rows"),
        (HEADER + ",kg,m/s\n" + BODY, "units_row"),
        (HEADER + ",(kg),\n" + BODY, "units_row"),
        (HEADER + BODY + "Total:,72,12\n", "totals_row"),
        (HEADER + BODY + ",72,12\n", "totals_row"),
        (HEADER + BODY.replace("a,6.5", HEADER + "a,6.5"), "repeated_header"),
        (HEADER + BODY.replace("a,6.5", " \n,,\na,6.5"), "blank_rows"),
        ("sep=|\n" + (HEADER + BODY).replace(",", "|"), None),
        (HEADER + BODY.replace("\n", ",,\n"), None),
        (HEADER.replace("\n", ",,\n") + BODY, None),
        ("\ufeff kind , x ,y \r" + BODY.replace("\n", "\r\n", 3), None),
    ],
)
def test_shapes_give_the_clean_table(text, code):
    table = read(text)
    assert table.describe()["preview"] == read(HEADER + BODY).describe()["preview"]
    assert list(codes(table.findings)) == ([code] if code else [])


def test_rows_that_only_look_odd_are_kept():
    assert len(read("a,,\n" + BODY, header=False)) == 13
    assert len(read(HEADER + "Total,1,1\n" + BODY + "Total,2,0\n")) == 14
    assert len(read(HEADER + "a,?,NA\n" + BODY)) == 13
    assert len(read("1,2,3\n" * 5 + HEADER + BODY, skip_rows=5)) == 12


def test_names():
    assert list(read("a,a,a_2,,column_4\n1,2,3,4,5\n").columns) == [
        "a",
        "a_3",
        "a_2",
        "column_4_2",
        "column_4",
    ]
    assert list(read("0,1,2,3\n5,.5,7,1\n6,.2,1,0\n").columns) == ["0", "1", "2", "3"]
    assert list(read("kind,7,30\n" + BODY).columns) == ["kind", "7", "30"]
    assert list(read("land,2019,2020\nA,1,2\nB,3,4\n").columns) == ["land", "2019", "2020"]
    with pytest.raises(Invalid, match="ambiguous"):
        plan("ab,AB,y\n1,2,0\n", target="Ab")


def test_aligned_columns_may_hold_spaces():
    text = "city       x  y\nNew York  12  1\nOslo       3  0\nSan Jose   4  0\nLa Paz     4  0\n"
    assert cells(text)[:2] == [("New York", 12, 1), ("Oslo", 3, 0)]
    assert cells("x y\n1,5 2,5\n3,5 4\n") == [(1.5, 2.5), (3.5, 4)]


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["28,7", "1.234", "-3"], [28.7, 1234, -3]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["1\u00a0234,5", "1'000", "0,125"], [1234.5, 1000, 0.125]),
        (["$1,200.50", "-$3", "($4.00)", "−5"], [1200.5, -3, -4, -5]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["12.5%", "50 %", "0"], [0.125, 0.5, 0]),
        (["1", "NA", "#DIV/0!", "n/a", "3"], [1, None, None, None, 3]),
        (["007", "120"], ["007", "120"]),
        (["NA", "ZA", "DE"], ["NA", "ZA", "DE"]),
        (["None", "Minor"], ["None", "Minor"]),
        (["Yes", "yes ", "yes", "caf\u00e9", "cafe\u0301"], ["yes"] * 3 + ["café"] * 2),
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        (["1/2/24", "1/13/24 3:30 PM"], ["2024-01-02", "2024-01-13T15:30:00"]),
        (["31-Jan-24", "March 3rd, 2024", "2024/1/5"], ["2024-01-31", "2024-03-03", "2024-01-05"]),
        (["2024-01-31T23:00:00-02:00", "2024-02"], ["2024-01-31T23:00:00", "2024-02-01"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
    ],
)
def test_values(texts, values):
    assert column(*texts) == values


def test_spellings_of_a_target_are_one_class():
    planned = plan("x,y\n" + "1,Yes\n2,yes \n3,Yes\n4,no\n5,no\n" * 3)
    assert (planned.target.classes, codes(planned.findings)) == (
        ["Yes", "no"],
        {"merged_spellings": ["y"]},
    )


@pytest.mark.parametrize(
    ("texts", "gap", "mention", "answer", "first"),
    [
        (["1,234", "5,678"], ",", "line 2.*Set decimal", {"decimal": ","}, 1.234),
        (["1.234", "567"], ";", "Set decimal", {"decimal": ","}, 1234),
        (["01/02/2024", "03/04/2024"], ",", "Set date_order", {"date_order": "mdy"}, "2024-01-02"),
        (
            ["5"] * 30 + ["five"],
            ",",
            "line 32 has 'five'.*na_values.*column_types",
            {"na_values": ["five"]},
            5,
        ),
        ([*map(str, range(900)), *["low"] * 100], ",", "'low'", {"na_values": ["low"]}, 0),
        (["$5", "€5"], ",", "mixes", {"column_types": {"x": "category"}}, "$5"),
    ],
)
def test_what_cannot_be_settled_is_asked_if_the_column_is_used(texts, gap, mention, answer, first):
    rows = (f'"{text}"{gap}{i}{gap}{i % 2}\n' for i, text in enumerate(texts * 5))
    table = f"x{gap}z{gap}y\n" + "".join(rows)
    with pytest.raises(Invalid, match=mention):
        plan(table)
    assert [each["columns"] for each in read(table).describe()["findings"]] == [["x"]]
    assert [each.name for each in plan(table, exclude=["x"]).features] == ["z"]
    assert cells(table, **answer)[0][0] == first


def test_a_decimal_comma_elsewhere_settles_an_open_column():
    assert cells("a;b;c\n28,7;1.234;1,234\n") == [(28.7, 1234, 1.234)]
    assert cells("temp;y\n28,7;1\n") == [(28.7, 1)]


def test_a_late_accent_is_decoded():
    text = "city,y\n" + "Oslo,1\n" * 200_000 + "Málaga,0\nZürich,0\n"
    for encoding in ("utf-8", "cp1252"):
        assert read(text.encode(encoding)).columns["city"].field.levels == (
            "Málaga",
            "Oslo",
            "Zürich",
        )
    assert column("ą", encoding="cp1250") != ["ą"]


def test_sheets():
    first = {
        "B3": ["x", "y"],
        "B4": [1.23456789012e-7, "28,7"],
        "B5": ["?", 1.234],
        "B6": [1, "2,5"],
    }
    file = workbook(cover={"A1": ["Read me"]}, first=first, Second={"A1": ["z"], "A2": [5]})
    assert cells(file) == [(1.23456789012e-7, 28.7), (None, 1.234), (1, 2.5)]
    assert "other_sheets" in codes(read(file).findings)
    assert cells(file, sheet="second") == cells(file, sheet="3") == [(5,)]
    with pytest.raises(Invalid, match="Did you mean 'first'"):
        read(file, sheet="frist")
    with pytest.raises(Invalid, match="no effect"):
        read(HEADER + BODY, sheet="first")


def test_json():
    text = '{"a": 1.234, "b": true}\n\n{"c": [1], "a": NaN, "b": null}\n'
    assert cells(text) == [(1.234, "true", None), (None, None, "[1]")]
    assert types('[{"zip": "01234", "on": "2024-01-02"}]') == ["category", "date"]


@pytest.mark.parametrize(
    ("content", "mention"),
    [
        ('{"a": 1}\n{"a": ', "JSON is broken"),
        ('{"data": [{"a": 1}]}', "array of records"),
        ("[[1, 2]]", "no record"),
        (gzip.compress(BODY.encode())[:-12], "cut short"),
        (workbook(a={"A1": [1]})[:-99], "cut short"),
        (b"\xd0\xcf\x11\xe0" + bytes(999), "damaged"),
        (zipped("table.csv", BODY)[:-9], "cut short"),
    ],
    ids=range(7),
)
def test_broken_files(content, mention):
    with pytest.raises(Invalid, match=mention):
        read(content)


@pytest.mark.parametrize(
    ("content", "limit", "error"),
    [
        (HEADER + BODY, {"max_columns": 2}, Invalid),
        ('[{"a": 1}, {"b": 1}]', {"max_columns": 1}, Invalid),
        (HEADER + BODY * 99 + "a" * 2000 + ",1,1\n", {"max_cell_kb": 1}, Invalid),
        (HEADER + '"' + "a" * 2000 + BODY, {"max_cell_kb": 1}, Invalid),
        (gzip.compress(BODY.encode() * 20_000), {"max_unpacked_mb": 1}, TooLarge),
        (zipped("xl/sharedStrings.xml", " " * 2**21), {"max_unpacked_mb": 1}, TooLarge),
        (workbook(a={"A1": ["x"], "XFD1048576": [1]}), {"max_unpacked_mb": 4096}, TooLarge),
    ],
    ids=range(7),
)
def test_limits(content, limit, error):
    with pytest.raises(error, match=f"FITSERVE_{next(iter(limit)).upper()}"):
        read(content, Limits(**limit))


WORD = st.text("abcdeé日 ,;|\t\"'\n", max_size=8).map(lambda middle: f"w{middle}z")
NUMBER = st.none() | st.integers(-(10**9), 10**9) | st.floats(-1e6, 1e6)


@st.composite
def tables(draw):
    kinds = [NUMBER, *draw(st.lists(st.sampled_from([NUMBER, WORD, st.dates()]), max_size=4))]
    rows = draw(st.lists(st.tuples(*kinds), min_size=1, max_size=12))
    return [(i + 0.25, *row) for i, row in enumerate(rows)]


@settings(max_examples=400)
@given(
    tables(),
    st.sampled_from(
        [(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), ("|", "."), (",", ",")]
    ),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([bytes, gzip.compress]),
)
def test_random_tables_in_random_dialects(rows, marks, line_end, quoting, encoding, pack):
    names, (delimiter, decimal) = [f"col {i}" for i in range(len(rows[0]))], marks
    lines = []
    for row in [names, *rows]:
        texts = [str(cell).replace(".", decimal) if type(cell) is float else cell for cell in row]
        csv.writer(line := io.StringIO(), delimiter=delimiter, quoting=quoting).writerow(texts)
        lines.append(line.getvalue().removesuffix("\r\n") + line_end)
    expected = [
        [cell.isoformat() if hasattr(cell, "year") else cell for cell in row] for row in rows
    ]
    preview = read(pack("".join(lines).encode(encoding))).describe()["preview"]
    assert preview == [dict(zip(names, row, strict=True)) for row in expected]


@pytest.mark.parametrize(
    ("text", "totals"),
    [
        (BODY + "Total,72,12\n" + HEADER + BODY + "Total,72,12\n", 2),
        (BODY + "Subtotal,72,\n" + BODY + "Subtotal,72,\nGrand total,144,-\n", 3),
        (BODY + "All,72,12\n", 1),
        (BODY + "average,3,1\n", 0),
        ("average,3,1\n", 0),
    ],
)
def test_totals(text, totals):
    assert len(read(HEADER + text)) == text.count("\n") - text.count(HEADER) - totals


def test_totals_of_a_large_file(monkeypatch):
    monkeypatch.setenv("FITSERVE_BLOCK_KB", "10")
    for label in ("Total", ""):
        assert len(read(HEADER + BODY * 300 + f"{label},21600,3600\n")) == 3600


@pytest.mark.parametrize(
    "text",
    [
        "Report,Sales,\nExported,2024-01-02,\n,,\n" + HEADER + BODY,
        "# made by a tool, version 2, on Monday\n" + HEADER + BODY,
        (HEADER + BODY).replace("\n", ",,,,\n").replace("3.5,0,,,,", "3.5,0,,,,a note"),
    ],
)
def test_the_header_is_found(text):
    table = read(text)
    assert (list(table.columns)[:3], len(table)) == (["kind", "x", "y"], 12)


def test_odd_first_rows():
    assert list(read("smoker,size\n" + "smoker,big\nnever,small\n" * 9).columns) == [
        "smoker",
        "size",
    ]
    assert len(read(HEADER + "Ann,unknown,\n" + BODY)) == 13
    with pytest.raises(Invalid, match="Line 2 has 3 cells"):
        read("x,y\n" + "1,2,3\n" * 9, header=True)


@pytest.mark.parametrize("text", ["£a", "a €", "Nîmes"])
def test_western_windows_encoding(text):
    assert cells(("x,y\n" + f"{text},0.123\n" * 200).encode("cp1252"))[0][0] == text


@pytest.mark.parametrize(
    ("encoding", "text"), [("cp1250", "Łódź"), ("cp1251", "Москва"), ("cp932", "東京")]
)
def test_other_windows_encodings_are_a_guess_until_set(encoding, text):
    content = ("x,y\n" + f"{text},0.123\n" * 200).encode(encoding)
    assert [each["code"] for each in read(content).findings] == ["guessed_encoding"]
    assert cells(content, encoding=encoding)[0][0] == text


def test_short_years():
    assert column("13/01/35", "13/01/60", "13/01/99", "13/01/05")[::3] == [
        "1935-01-13",
        "2005-01-13",
    ]
    assert column("13/01/24", "13/01/45") == ["2024-01-13", "2045-01-13"]
    days = [f"24/01/{day:02}" for day in range(1, 29)]
    with pytest.raises(Invalid, match="'ymd'"):
        plan("x,y\n" + "".join(f"{day},{i % 2}\n" for i, day in enumerate(days)))
    assert column(*days, date_order="ymd")[1] == "2024-01-02"


def test_amounts_with_slips_stay_numbers():
    amounts = [str(7 * i) for i in range(300)]
    assert column("007", *amounts)[0] == 7
    assert column("3.50-", *amounts)[0] == -3.5
    assert column("9999-12-31 23:59:59.997") == ["9999-12-31T23:59:59"]


def test_typed_fractions_have_no_decimal_mark():
    table = pl.DataFrame(
        {"a": pl.Series([1.234], dtype=pl.Float32), "b": [Decimal("1.250")], "c": ["1,5"]}
    )
    table.write_parquet(file := io.BytesIO())
    assert cells(file.getvalue()) == [(1.234, 1.25, 1.5)]


def test_levels_and_strays_are_no_totals_or_units():
    rows = "".join(
        f"{['good', 'poor', 'Total', 'average', 'fine'][i % 5]},{i % 7 or ''},{i}\n"
        for i in range(200)
    )
    assert len(read(HEADER + rows)) == 200
    assert len(read("a,b,y\n1,0,x\n1,1,z\n0,1,x\n1,1,z\n3,3,x\n")) == 5
    assert len(read(HEADER + "S0,<0.5,<0.1\n" + BODY)) == 13
    assert len(read("a,5.1,ND\n" + BODY)) == 13
    assert len(read(HEADER + BODY + "Total,72,12\n", keep_rows=True)) == 13


def test_excel_s_subtotals():
    text = HEADER + "North,1,10\n" * 10 + "North Total,10,100\n" + "South,2,10\n" * 10
    assert len(read(text + "South Total,20,100\nGrand Total,30,200\n")) == 20
