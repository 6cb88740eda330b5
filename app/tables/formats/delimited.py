"""CSV and its relatives.

`Dialect.rows` says what a file's rows are. Polars, which is far faster, gets the blocks that it
is sure to read the same way.
"""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice
from pathlib import Path

import numpy as np
import polars as pl

from app.model.values import folded
from app.settings import MB, Limits
from app.tables.formats.bounds import check_width
from app.tables.formats.dialect import Dialect, find_dialect
from app.tables.formats.lines import Lines
from app.tables.formats.number_columns import (
    ALL_TEXT,
    Kinds,
    exact_in,
    likely_kinds,
    schema_of,
    without_codes,
)
from app.tables.formats.text_rows import in_batches, text_schema
from app.tables.layout.body import usual_width
from app.tables.layout.header import find_layout, top_rows
from app.tables.layout.odd_rows import with_odd_rows
from app.tables.options import ReadOptions
from app.tables.source import Batch, Detected, Size, Source, TextRow, no_rows

_TOP_BLOCK_BYTES = 2**16
_DIALECT_LINES, _FEWEST_DIALECT_LINES = 100, 10
_EXCEL_HINT = re.compile(r'"?sep=([\t -~])"?[\t,;]*\r?$', re.IGNORECASE)
_ONE_COLUMN = "\x1f"


def read_delimited(
    path: Path, options: ReadOptions, limits: Limits, expected: Sequence[str]
) -> Source:
    """`path` is UTF-8."""
    with path.open("rb") as file:
        lines = Lines(file, _TOP_BLOCK_BYTES)
        lines.skip(options.skip_rows)
        dialect = _dialect(lines, options.delimiter, expected)
        top = top_rows(dialect.rows(lines, limits))
        file.seek((file_bytes := path.stat().st_size) // 2)
        middle = file.read(_TOP_BLOCK_BYTES)
    check_width(max(len(row.cells) for row in top), limits)
    layout = find_layout(top, options, expected)
    width = len(layout.names)
    written_width = max(width, usual_width([row.cells for row in top]))

    def regular_cells(block: bytes, kinds: Kinds) -> pl.DataFrame | None:
        cells = _parse_regular(block, dialect, written_width, kinds)
        return cells[:, :width] if cells is not None and _has_nothing_past(cells, width) else None

    def parse(kinds: Kinds = ALL_TEXT) -> Iterator[Batch]:
        with path.open("rb") as file:
            lines = Lines(file, limits.block_bytes)
            lines.skip(layout.first_line - 1)
            while block := lines.take_block():
                kinds = without_codes(kinds, block, dialect.delimiter)
                cells = regular_cells(block, kinds)
                if cells is None and kinds:
                    cells = regular_cells(block, ALL_TEXT)
                    kinds = ALL_TEXT if cells is None else exact_in(kinds, cells)
                    cells = None if cells is None else cells.cast(pl.Schema(schema_of(kinds)))
                if cells is not None:
                    yield Batch(cells, lines.number + np.arange(len(cells)))
                    lines.number += len(cells)
                else:
                    lines.put_back_block(block)
                    rows = _to_end_of_block(dialect.rows(lines, limits), lines)
                    yield from in_batches(rows, width, limits, dialect.delimiter)

    has_header = layout.header is not None
    detected = Detected(format="text", delimiter=dialect.delimiter[0], header=has_header)
    batches = parse if options.keep_rows else with_odd_rows(parse, layout)
    rows = file_bytes * max(middle.count(b"\n"), middle.count(b"\r"), 1) / (len(middle) or 1)
    source = Source(
        layout.names,
        batches,
        detected,
        layout.findings,
        Size.of(rows, width, file_bytes),
        may_have_commas=partial(_has_byte, path, b'"' if dialect.delimiter == "," else b","),
    )
    if file_bytes < limits.block_bytes or "," in (options.decimal, layout.decimal):
        return source
    likely = likely_kinds(top, layout).items()

    def with_numbers(but: set[str]) -> Iterator[Batch]:
        return batches({place: kind for place, kind in likely if layout.names[place] not in but})

    return replace(source, with_numbers=with_numbers)


def _has_byte(path: Path, byte: bytes) -> bool:
    with path.open("rb") as file:
        return any(byte in block for block in iter(partial(file.read, MB), b""))


def _dialect(lines: Lines, delimiter: str | None, expected: Sequence[str]) -> Dialect:
    """Leaves `lines` where they were, or just past Excel's `sep=` line."""
    top = list(islice(lines, _DIALECT_LINES))
    while top and not any(line.strip() for line in top):
        top = list(islice(lines, _DIALECT_LINES))
    if top and (hint := _EXCEL_HINT.match(top[0])):
        delimiter, top = delimiter or hint[1], top[1:]
    if not top:
        raise no_rows()
    lines.put_back(top)
    if delimiter:
        return Dialect(delimiter)
    if len(expected) == 1 and folded(top[0]).strip('"') == folded(expected[0]):
        return Dialect(_ONE_COLUMN)
    sizes = accumulate(map(len, top))
    return find_dialect(top[: max(sum(size <= MB for size in sizes), _FEWEST_DIALECT_LINES)])


def _to_end_of_block(rows: Iterator[TextRow], lines: Lines) -> Iterator[TextRow]:
    for row in rows:
        yield row
        if not lines.waiting:
            return


def _parse_regular(block: bytes, dialect: Dialect, width: int, kinds: Kinds) -> pl.DataFrame | None:
    """The block's cells if each of its lines is one whole row, else None."""
    delimiter, has_quotes = dialect.delimiter, b'"' in block
    if dialect.is_spaced or block.startswith((codecs.BOM_UTF8, b"\r", b"\n")):
        return None  # Polars would drop that start
    if b"\r" in block and block.count(b"\r") != block.count(b"\r\n"):
        return None
    try:
        if has_quotes and not _has_plain_quotes(block, delimiter):
            return None
        cells = pl.read_csv(
            block,
            has_header=False,
            separator=delimiter,
            quote_char='"' if has_quotes else None,  # which is a quarter quicker
            schema=text_schema(width) | schema_of(kinds),
        )
    except (pl.exceptions.PolarsError, OSError):  # it takes a start such as x^ for compression
        return None
    if kinds and exact_in(kinds, cells) != kinds:
        return None
    texts = pl.col(pl.String)
    if cells[:, -1].has_nulls():  # Polars pads a short row, so the delimiters have to be counted
        between = block.count(delimiter.encode())
        if has_quotes:
            inside = cells.select(texts.str.count_matches(delimiter, literal=True).sum())
            between -= sum(column[0] for column in inside)
        if width == 1 or between != len(cells) * (width - 1):
            return None
    return cells.with_columns(texts.replace("", None)) if has_quotes and b'""' in block else cells


def _has_plain_quotes(block: bytes, delimiter: str) -> bool:
    """Whether all quotes enclose whole cells of one line, where no cell starts with a space."""
    mark = rf"\x{ord(delimiter):02x}"
    cell = rf'("([^"\r\n]|"")*"|[^ "{mark}\r\n][^"{mark}\r\n]*)?'
    line = rf'([^"\r\n]*|{cell}({mark}{cell})*)'
    text = pl.Series([block]).cast(pl.String)
    return bool(text.str.contains(rf"\A{line}(\r?\n{line})*\z").item())


def _has_nothing_past(cells: pl.DataFrame, width: int) -> bool:
    return all(column.null_count() == len(column) for column in cells.get_columns()[width:])
