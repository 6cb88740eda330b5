"""How a text file separates its cells, and its rows one by one."""

import csv
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from tempfile import NamedTemporaryFile

import duckdb

from app.errors import Invalid
from app.settings import Limits
from app.tables.layout import Record, is_value, usual_width
from app.tables.source import cell_too_large

SPACES = " "
ALIGNED = "  "
"""Two or more spaces, so that a cell may hold single ones."""
_CELL = {
    SPACES: re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)'),
    ALIGNED: re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+(?: \S+)*)'),
}


def read_records(
    lines: Iterable[str], delimiter: str, first_line: int, limits: Limits
) -> Iterator[Record]:
    if delimiter in _CELL:
        for line, text in enumerate(lines, first_line):
            cells = _CELL[delimiter].findall(text)
            yield Record(line, [bare or inside.replace('""', '"') for inside, bare in cells])
        return
    csv.field_size_limit(limits.max_cell_kb * 1024)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for row in reader:
            yield Record(line, row)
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
) -> list[Record]:
    """The records of the top lines, which may end inside a quoted cell."""
    records: list[Record] = []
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


def _sniff(lines: list[str]) -> str:
    text = "".join(line.rstrip("\r\n") + "\n" for line in lines)
    with NamedTemporaryFile("w", encoding="utf-8", suffix=".csv") as sample:
        # Without the quoted cells, a broken or cut-off one can't mislead the sniffer.
        sample.write(re.sub(r'"[^"]*"|\x00', "x", text).replace('"', ""))
        sample.flush()
        query = """select Delimiter from sniff_csv(?, all_varchar=true, header=false, quote='',
            escape='', comment='', null_padding=true, ignore_errors=true)"""
        try:
            return str(_duckdb().execute(query, [sample.name]).fetchall()[0][0])
        except duckdb.Error:
            return ","  # parsing then names the line that is at fault


def find_delimiter(lines: list[str], limits: Limits) -> str:
    """The sniffer's choice, unless the columns are separated by spaces, which it can't find."""
    lines = list(islice((line for line in lines if line.strip()), 100))
    sniffed = _sniff(lines)
    try:
        records = sample_records(lines, sniffed, 1, limits)
    except Invalid:
        records = [Record(1, [line]) for line in lines]
    width = usual_width(records)
    # Tabs may only pad aligned columns, and commas may be decimal marks.
    packed = sum(_holds_values(record.cells, sniffed) for record in records) > len(records) / 2
    if width > 1 and not packed:
        return sniffed
    spaced = {gap: sample_records(lines, gap, 1, limits) for gap in (SPACES, ALIGNED)}
    regular = {
        gap: sum(len(row.cells) == usual for row in rows)
        for gap, rows in spaced.items()
        if (usual := usual_width(rows)) > 1
    }
    best = max(regular, key=regular.__getitem__, default=sniffed)
    header_splits = (
        width > 1 and len(records[0].cells) == width and not is_value(lines[0].split()[0])
    )
    return sniffed if header_splits else best


def _holds_values(cells: list[str], delimiter: str) -> bool:
    """Whether some cell is several values with spaces between."""
    return delimiter in "\t," and any(
        len(parts := cell.split()) > 1 and not is_value(cell) and all(map(is_value, parts[:2]))
        for cell in cells[:20]
    )
