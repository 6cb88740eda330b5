"""CSV and its relatives.

`Dialect.rows` says what a file's rows are. Polars, which is far faster, gets the blocks that it
is sure to read the same way.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice
from pathlib import Path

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
from app.tables.formats.regular_blocks import Regular, length_of_rows, parse_regular
from app.tables.formats.text_rows import in_batches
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

    def regular(block: bytes, kinds: Kinds) -> Regular | None:
        found = parse_regular(block, dialect, written_width, kinds, limits)
        if found and _has_nothing_past(found.cells, width):
            return found._replace(cells=found.cells[:, :width])
        return None

    def parse(kinds: Kinds = ALL_TEXT) -> Iterator[Batch]:
        with path.open("rb") as file:
            lines = Lines(file, limits.block_bytes)
            lines.skip(layout.first_line - 1)
            may_narrow = True
            while block := lines.take_block():
                kinds = without_codes(kinds, block, dialect.delimiter)
                found = regular(whole_rows := block[: length_of_rows(block)], kinds)
                if not found and kinds:
                    found = regular(whole_rows, ALL_TEXT)
                    # Each change costs a second parse, and in a large table cuts a partition.
                    kinds = exact_in(kinds, found.cells) if found and may_narrow else ALL_TEXT
                    may_narrow, schema = False, pl.Schema(schema_of(kinds))
                    found = found and found._replace(cells=found.cells.cast(schema))
                if found:
                    yield Batch(found.cells, lines.number + found.starts[:-1])
                    lines.number += int(found.starts[-1])
                    lines.put_back_block(block[len(whole_rows) :])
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


def _has_nothing_past(cells: pl.DataFrame, width: int) -> bool:
    return all(column.null_count() == len(column) for column in cells.get_columns()[width:])
