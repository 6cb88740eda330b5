"""Batches hold every row in its place, and no result depends on their size."""

import csv
import io
import random

import pytest

from app.errors import Invalid
from app.settings import Limits
from app.tables.formats import delimited
from app.tables.formats.opening import open_source
from app.tables.options import ReadOptions
from tests.support.sources import read_cells

WORDS = ["a", "b c", " d", "", "é", "Total", "x,y", "p;q", "t\tu", 'say "hi"', "two\nlines", "r\rs"]
RAW = ['"open', '"shut" on', '5"', ' "q"', '""', '"a""', "\ufeff", "x^", "\0", " ", '"a" ', "#"]


def random_file(rng):
    """A report with sections and their totals, damaged here and there."""
    delimiter, width = rng.choice(",;\t|"), rng.randint(1, 5)
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    ends = rng.choice([["\n"], ["\n"], ["\r\n"], ["\r"], ["\n"] * 9 + ["\r\n", "\r"]])
    extra, damage = rng.choice([0, 0, 0, 2]), rng.choice([0, 0.02, 0.2])
    words = rng.choice([WORDS[:2], WORDS[:6], WORDS])
    lowest = rng.choice([0, -40])

    def written(cells):
        csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=quoting).writerow(cells)
        return text.getvalue().removesuffix("\r\n") + delimiter * extra

    header = written([f"name{i}" for i in range(width)])
    lines, everything = [header], []
    for _ in range(rng.randint(1, 3)):
        section = [
            [rng.randint(lowest, 50) for _ in range(width - 1)] for _ in range(rng.randint(1, 70))
        ]
        everything += section
        for numbers in section:
            lines.append(written([rng.choice(words), *numbers]))
            if rng.random() < damage:
                raw = delimiter.join(rng.choices([*RAW, "1", "2", "3"], k=width + extra))
                short, long = written(numbers), written([1, *numbers, 2, 3, 4])
                lines.append(rng.choice([raw, raw, raw, "", " ", header, short, long]))
        if rng.random() < 0.3:
            lines.append(written(["Subtotal", *map(sum, zip(*section, strict=True))]))
    if label := rng.choice([None, "Grand total", "All", " "]):
        lines.append(written([label, *map(sum, zip(*everything, strict=True))]))
    lines += [""] * rng.choice([0, 0, 30])
    text = "".join(line + rng.choice(ends) for line in lines)
    return text.rstrip("\r\n") if rng.random() < 0.2 else text, delimiter


@pytest.mark.parametrize("seed", range(60))
def test_neither_the_block_size_nor_the_parser_changes_a_row(monkeypatch, seed):
    rng = random.Random(seed)
    text, delimiter = random_file(rng)
    options = {"delimiter": delimiter, "header": True, "keep_rows": rng.random() < 0.2}

    def result(block_kb):
        monkeypatch.setenv("FITSERVE_BLOCK_KB", str(block_kb))
        cells = read_cells(text, **options)
        return cells.rows, cells.odd, cells.findings

    in_blocks = [result(rng.uniform(0.02, 0.2)), result(rng.uniform(0.2, 1)), result(8192)]
    monkeypatch.setattr(delimited, "parse_regular", lambda *_: None)
    assert in_blocks == [result(8192)] * 3


@pytest.mark.parametrize("seed", range(30))
def test_a_cell_is_read_the_same_wherever_it_stands(monkeypatch, seed):
    rng = random.Random(seed)
    delimiter, encoding = rng.choice(",;\t|"), rng.choice(["utf-8", "cp1252", "utf-16"])
    rows = [(rng.choice("abc"), str(rng.randint(1, 99)), f"{rng.random():.2f}") for _ in range(400)]
    words = ["Total", "average", "Málaga", "x,y", "p;q", 'say "hi"', "two\nlines", "kind"]
    unusual = (words[seed % len(words)], "7", "0.25")
    for place in (0, rng.randrange(300), rng.randrange(300, 400), 400):
        monkeypatch.setenv("FITSERVE_BLOCK_KB", str(rng.choice([0.3, 2, 8192])))
        data = [*rows[:place], unusual, *rows[place:]]
        csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(
            [("kind", "n", "x"), *data]
        )
        cells = read_cells(text.getvalue().encode(encoding))
        assert (cells.source.names, cells.data) == (["kind", "n", "x"], data)


def test_a_block_may_start_as_a_packed_file_does():
    assert read_cells("term,n\n" + "x^2,1\nx^3,2\n" * 50).data == [("x^2", "1"), ("x^3", "2")] * 50


def test_stray_quotes_around_many_lines_spoil_only_their_rows(monkeypatch):
    monkeypatch.setenv("FITSERVE_MAX_CELL_KB", "1")
    cells = read_cells("a,b\n" + "1,x\n" * 400 + '2,"y\n' + "3,z\n" * 400 + '4,5"\n')
    assert cells.odd == {402: "cell_too_large"}


def test_parts_of_a_batch_keep_their_odd_rows(tmp_path):
    (path := tmp_path / "table").write_text("a,b\n1,2\n\n3,4\n5\n6,7\n")
    with open_source(path, ReadOptions(), Limits()) as source:
        [batch] = source.batches()
    part = batch.part(2, 5)
    assert {at: row.code for at, row in part.odd_rows.items()} == {1: "ragged_row"}
    data = part.without_odd_rows()
    assert (data.cells.rows(), data.lines.tolist()) == ([("3", "4"), ("6", "7")], [4, 6])
    for empty in (batch.part(0, 0), batch.part(5, 5)):
        assert (empty.cells.shape, len(empty.lines), empty.odd_rows) == ((0, 2), 0, {})


def test_odd_rows_stay_in_place():
    cells = read_cells('a,b\n1,2\n\n3\na,b\n4,5,6\n7,"8\n9,\n1,3\n')
    assert list(cells.rows.values()) == [
        *(("1", "2"), (None, None), ("3", None), ("a", "b")),
        *(("4", "5,6"), ("7", '"8'), ("9", None), ("1", "3")),
    ]
    assert cells.odd == {
        3: "blank_row",
        4: "ragged_row",
        5: "repeated_header",
        6: "ragged_row",
        7: "broken_quotes",
    }
    assert cells.findings == {
        "blank_rows": "Dropped 1 blank row, on line 3.",
        "repeated_header": "Dropped 1 repeated header, on line 5.",
    }


def test_passes_are_independent_and_data_raises_the_first_error(tmp_path):
    (path := tmp_path / "table").write_text("a,b\n" + "1,2\n" * 500 + "3\n4,5,6\n")
    with open_source(path, ReadOptions(), Limits(block_kb=0.5)) as source:
        pairs = list(zip(source.batches(), source.batches(), strict=True))
    assert len(pairs) > 3
    assert all(one.cells.equals(other.cells) for one, other in pairs)
    with pytest.raises(Invalid, match="Line 502 has 1 cell"):
        [batch.data() for batch, _ in pairs]
