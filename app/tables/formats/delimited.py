"""CSV and its relatives.

Polars parses the file block by block while it is regular. From the first block that isn't (a ragged
or multi-line row, a stray quote, old Mac line ends), the csv module reads the rest, which is slower
but knows each row's line.
"""

import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

import numpy as np
import polars as pl

from app.errors import Invalid
from app.model.values import folded
from app.settings import MB, Limits
from app.tables.formats.bounds import check_width
from app.tables.formats.dialect import ALIGNED, SPACES, find_delimiter, read_records, sample_records
from app.tables.formats.text_rows import in_batches
from app.tables.layout.header import TOP_ROWS, find_layout, usual_width
from app.tables.layout.odd_rows import mark_odd_rows
from app.tables.options import ReadOptions
from app.tables.source import Batch, Detected, Source, no_rows

_LONGEST_LINE = 32 * MB
_EXCEL_HINT = re.compile(r'"?sep=([\t -~])"?[\t,;]*\r?$', re.IGNORECASE)
_NO_DELIMITER = "\x1f"


def read_delimited(
    file: IO[bytes], options: ReadOptions, limits: Limits, expected: list[str]
) -> Source:
    """`file` is UTF-8."""
    lines, skip, delimiter = _lines(file), options.skip_rows, options.delimiter
    start = sum(len(line.encode()) for line in islice(lines, skip))
    top = _top_lines(lines)
    if top and (hint := _EXCEL_HINT.match(top[0])):
        start, skip, delimiter = start + len(top.pop(0).encode()), skip + 1, delimiter or hint[1]
    if not any(line.strip() for line in top):
        raise no_rows()
    if len(expected) == 1 and folded(top[0]).strip('"') == folded(expected[0]):
        delimiter = delimiter or _NO_DELIMITER
    delimiter = delimiter or find_delimiter(top, limits)
    records = sample_records(top, delimiter, skip + 1, limits)
    check_width(max(len(record.cells) for record in records), limits)
    layout = find_layout(records, options, expected)
    start += sum(len(line.encode()) for line in top[: layout.first_line - 1 - skip])
    width = len(layout.names)
    stored_width = max(width, usual_width(records))

    def batches() -> Iterator[Batch]:
        with open(file.name, "rb") as data:
            data.seek(start)
            if options.keep_rows:  # only the csv module tells empty lines from blank cells
                rest = read_records(_lines(data), delimiter, layout.first_line, limits)
                yield from in_batches(rest, width, limits, delimiter)
            else:
                parsed = _batches(data, delimiter, layout.first_line, width, stored_width, limits)
                yield from mark_odd_rows(parsed, layout.header)

    detected = Detected(format="text", delimiter=delimiter[0], header=layout.header is not None)
    return Source(layout.names, batches, detected, layout.findings)


def _lines(file: IO[bytes]) -> Iterator[str]:
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    try:
        while line := text.readline(_LONGEST_LINE):
            if len(line) == _LONGEST_LINE:
                detail = f"A line is longer than {_LONGEST_LINE // MB} MB. Is this file a table?"
                raise Invalid("line_too_long", detail)
            yield line
    finally:
        if not file.closed:
            text.detach()


def _top_lines(lines: Iterator[str]) -> list[str]:
    top, size = [], 0
    for line in islice(lines, TOP_ROWS):
        top.append(line)
        size += len(line)
        if size > MB and len(top) > 10:
            break
    return top


def _batches(
    file: IO[bytes],
    delimiter: str,
    line: int,
    width: int,
    stored_width: int,
    limits: Limits,
) -> Iterator[Batch]:
    while delimiter not in (SPACES, ALIGNED):
        start = file.tell()
        block = file.read(limits.block_bytes) + file.readline(_LONGEST_LINE)
        if not block:
            return
        cells = _parse_regular(block, delimiter, width, stored_width)
        if cells is None:
            file.seek(start)
            break
        yield Batch(cells, np.arange(line, line + len(cells)))
        line += len(cells)
    yield from in_batches(
        read_records(_lines(file), delimiter, line, limits), width, limits, delimiter
    )


def _parse_regular(
    block: bytes, delimiter: str, width: int, stored_width: int
) -> pl.DataFrame | None:
    """The block's cells if each of its lines is one whole row, else None."""
    schema = {str(i): pl.String for i in range(stored_width)}
    mark, has_quotes = delimiter.encode(), b'"' in block
    if b"\r" in block and block.count(b"\r") != block.count(b"\r\n"):
        return None
    if len(block) >= _LONGEST_LINE or (has_quotes and mark + b' "' in block):
        return None
    try:
        cells = pl.read_csv(block, has_header=False, separator=delimiter, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if has_quotes or cells[:, -1].has_nulls():
        if len(cells) != block.count(b"\n") + (not block.endswith(b"\n")):
            return None
        # Polars pads a short row with nulls, so the delimiters have to be counted.
        expected = len(cells) * (len(schema) - 1)
        if (found := block.count(mark)) != expected and has_quotes:
            inside = cells.select(
                pl.col(pl.String).str.count_matches(delimiter, literal=True).sum()
            )
            expected += sum(each[0] for each in inside)
        if found != expected:
            return None
    if any(extra.null_count() < len(extra) for extra in cells.get_columns()[width:]):
        return None
    return cells[:, :width]
