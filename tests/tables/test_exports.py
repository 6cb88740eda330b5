"""Text as R, survey tools and plain scripts write it."""

import io

import pytest

from app.settings import Limits
from app.tables.formats.dialect import Dialect
from app.tables.formats.lines import Lines
from tests.support.machine import shared
from tests.support.sources import read_cells


@pytest.mark.parametrize("gap", [" ", "\t", ",", ";"])
@pytest.mark.parametrize("labels", [range(1, 9), [f"Mazda RX{i}" for i in range(8)]])
@pytest.mark.parametrize("expected", [(), ("x", "kind")])
def test_r_s_row_names(gap, labels, expected):
    rows = [(str(label), f"{i}.5", "ab"[i % 2], str(i % 3)) for i, label in enumerate(labels)]
    lines = ['"x"_"kind"_"y"', *('"{}"_{}_"{}"_{}'.format(*row) for row in rows)]
    cells = read_cells("\n".join(lines).replace("_", gap), expected=expected)
    assert (cells.source.names, cells.data) == (["row_names", "x", "kind", "y"], rows)
    assert list(cells.findings) == ["renamed_columns"]


@pytest.mark.parametrize("first", ["{}.5", "7"])
def test_fractions_and_repeats_are_no_row_names(first):
    text = "x,y\n" + "".join(f"{first.format(i)},2,3\n" for i in range(9))
    assert set(read_cells(text, header=True).odd.values()) == {"ragged_row"}


def test_a_title_one_cell_short_is_no_header():
    top = "Sales,by kind\nid,x,k\n"
    cells = read_cells(top + "".join(f"{i},{i}.5,a\n" for i in range(20)))
    assert (cells.source.names, list(cells.findings)) == (["id", "x", "k"], ["title_rows"])
    words_alone = read_cells(top + "".join(f"w{i},big,a\n" for i in range(20)))
    assert set(words_alone.odd.values()) == {"ragged_row"}  # there is no telling, so no guess


IDS = ",".join(f'"{{""ImportId"":""QID{i}""}}"' for i in range(3)) + "\n"
QUESTIONS = "How old are you?,Which plan do you have?,Would you come back?\n"


@pytest.mark.parametrize("under", [QUESTIONS + IDS, "Q1,Your plan,Again\n" + IDS, IDS, QUESTIONS])
@pytest.mark.parametrize("ages", [("31", "45", "52"), ("young", "old", "old")])
def test_survey_exports(under, ages):
    rows = [(ages[i % 3], "ab"[i % 2], "Yes" if i % 5 else "No") for i in range(30)]
    text = "Q1,Q2,Q3\n" + under + "".join(",".join(row) + "\n" for row in rows)
    cells = read_cells(text)
    assert (cells.source.names, cells.data) == (["Q1", "Q2", "Q3"], rows)
    assert list(cells.findings) == ["units_row"]
    assert len(read_cells(text, keep_rows=True).data) == 30 + under.count("\n")


def test_questions_may_be_data():
    text = "question,topic\n" + "".join(f"What is {i}?,{'ab'[i % 2]}\n" for i in range(30))
    assert len(read_cells(text).data) == 30


def test_sms():
    content = shared("real/sms.tsv").read_bytes()
    cells = read_cells(content)
    assert len(cells.data) == 5574
    assert {label for label, _ in cells.data} == {"ham", "spam"}
    assert cells.rows[801][1] == '"Gimme a few" was  &lt;#&gt;  minutes ago'


@pytest.mark.parametrize("before", [1, 5000])
def test_between_tabs_a_stray_quote_is_text(before):
    texts = ['"Hi" she said', '"never shut', "plain", 'a 12"', '"open to the end', "last"]
    lines = ["1\tplain"] * before + ['1\t"two\n""lines"""'] + [f"1\t{text}" for text in texts]
    cells = read_cells("\n".join(["n\ttext", *lines]))
    assert [text for _, text in cells.data[before:]] == ['two\n"lines"', *texts]


@pytest.mark.parametrize("before", [1, 5000])
@pytest.mark.parametrize("text", ['"Hi" she said', '"never shut'])
def test_between_commas_it_is_an_error(before, text):
    cells = read_cells("n,text\n" + "1,plain\n" * before + f'1,{text}\n1,"fine"\n')
    assert cells.odd == {before + 2: "broken_quotes"}


@pytest.mark.parametrize("gap", ["\t", ";", "|"])
def test_inch_marks_do_not_hide_the_delimiter(gap):
    rows = [(f'{i}"', f'{i + 2}"') for i in range(1, 9)]
    cells = read_cells("\n".join(map(gap.join, [("width", "height"), *rows])))
    assert cells.data == rows


def test_quotes_left_open_on_every_line_are_followed_once():
    class CountedLines(Lines):
        taken = 0

        def __next__(self):
            self.taken += 1
            return super().__next__()

    lines = CountedLines(io.BytesIO(b'5",1,"abc\n' * 500), 1000)
    rows = list(Dialect(",").rows(lines, Limits()))
    assert [row.error.code for row in rows] == ["broken_quotes"] * 500
    assert lines.taken < 3 * 500
