"""How a text file separates its cells, and its rows one by one."""

import csv
import re
from collections.abc import Iterable, Iterator
from functools import cache
from tempfile import NamedTemporaryFile

import duckdb

from app.errors import Invalid
from app.settings import Limits
from app.tables.formats.bounds import cell_too_large
from app.tables.layout.header import is_value, usual_width
from app.tables.source import TextRow

SPACES = " "
ALIGNED = "  "
"""Two or more spaces, so that a cell may hold single ones."""
_SNIFFED_LINES = 100
_CELL = {
    SPACES: re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)'),
    ALIGNED: re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+(?: \S+)*)'),
}


def read_records(
    lines: Iterable[str], delimiter: str, first_line: int, limits: Limits
) -> Iterator[TextRow]:
    if delimiter in _CELL:
        for line, text in enumerate(lines, first_line):
            cells = _CELL[delimiter].findall(text)
            yield TextRow(line, [bare or inside.replace('""', '"') for inside, bare in cells])
        return
    csv.field_size_limit(limits.max_cell_kb * 1024)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for row in reader:
            yield TextRow(line, row)
            line = first_line + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            raise cell_too_large(f"Line {line}", limits) from None
        raise Invalid(
            "broken_quotes",
            f"The row on line {line} has a quote that isn't closed at the end of its cell. "
            'Close it, and write a quote inside a quoted cell as "".',
        ) from None


def sample_records(
    lines: list[str], delimiter: str, first_line: int, limits: Limits
) -> list[TextRow]:
    """The records of the top lines, which may end inside a quoted cell."""
    records: list[TextRow] = []
    try:
        records.extend(read_records(lines, delimiter, first_line, limits))
    except Invalid:
        if len(records) < 2:
            raise
        # Reading the whole file reports this row, if it really is broken.
    return records


@cache
def _duckdb() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})


def _sniff(text: str) -> str:
    with NamedTemporaryFile("w", encoding="utf-8", suffix=".csv") as sample:
        sample.write(text)
        sample.flush()
        query = """select Delimiter from sniff_csv(?, all_varchar=true, header=false, quote='',
            escape='', comment='', null_padding=true, ignore_errors=true)"""
        try:
            return str(_duckdb().execute(query, [sample.name]).fetchall()[0][0])
        except duckdb.Error:
            return ","  # parsing then names the line that is at fault


def find_delimiter(lines: list[str], limits: Limits) -> str:
    """The sniffer's choice, unless another reading gives more rows of one width."""
    text = "".join(line.rstrip("\r\n") + "\n" for line in lines if line.strip())
    # Without the quoted cells, a broken or cut-off one can't mislead.
    text = re.sub(r'"[^"]*"|\x00', "x", text).replace('"', "")
    lines = text.split("\n")[:-1][:_SNIFFED_LINES]
    text = "\n".join(lines)

    def regular_rows(delimiter: str) -> int:
        records = sample_records(lines, delimiter, 1, limits)
        width = usual_width(records)
        return sum(len(record.cells) == width > 1 for record in records)

    # The sniffer favours commas, which may be decimal marks, and it doesn't know spaces.
    sniffed = max((_sniff(text.replace(",", ".")), _sniff(text)), key=regular_rows)
    spaced = max((SPACES, ALIGNED), key=regular_rows)
    if regular_rows(spaced) > regular_rows(sniffed) == 0:
        return spaced
    rows = sample_records(lines, sniffed, 1, limits)
    is_packed = sum(_holds_values(row.cells, sniffed) for row in rows) > len(rows) / 2
    has_header = len(rows[0].cells) == usual_width(rows) and not is_value(lines[0].split()[0])
    return spaced if is_packed and not has_header else sniffed


def _holds_values(cells: list[str], delimiter: str) -> bool:
    """Whether some cell is several values with spaces between."""
    return delimiter in "\t," and any(
        len(parts := cell.split()) > 1 and not is_value(cell) and all(map(is_value, parts[:2]))
        for cell in cells[:20]
    )
