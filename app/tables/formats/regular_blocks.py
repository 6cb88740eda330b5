"""Polars's reading of a block of text, where that is sure to be the same as `Dialect.rows`'s."""

import codecs
from typing import NamedTuple

import numpy as np
import polars as pl

from app.model.arrays import Ints
from app.settings import Limits
from app.tables.formats.bounds import oversized_column
from app.tables.formats.dialect import Dialect
from app.tables.formats.number_columns import Kinds, exact_in, schema_of
from app.tables.formats.text_rows import text_schema

_CR, _LF = b"\r\n"
_MOST_LINES_BACK = 1000


class Regular(NamedTuple):
    cells: pl.DataFrame
    starts: Ints
    """How many of the block's lines come before each row, and last how many there are."""


def length_of_rows(block: bytes) -> int:
    """Without the last lines, if they seem to be the start of a row that goes on."""
    end, quotes = len(block), _count(block, '"') if b'"' in block else 0
    for _ in range(_MOST_LINES_BACK):
        if quotes % 2 == 0:
            return end or len(block)
        start = block.rfind(b"\n", 0, block.rfind(b'"', 0, end)) + 1
        end, quotes = start, quotes - block.count(b'"', start, end)
    return len(block)


def parse_regular(
    block: bytes, dialect: Dialect, width: int, kinds: Kinds, limits: Limits
) -> Regular | None:
    delimiter, has_quotes = dialect.delimiter, b'"' in block
    if dialect.is_spaced or block.startswith((codecs.BOM_UTF8, b"\r", b"\n")):
        return None  # Polars would drop that start
    if b"\r" in block and _has_lone_return(block):
        return None
    try:
        if has_quotes and not _has_plain_quotes(block, dialect):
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
    if cells[:, -1].has_nulls():  # Polars pads a short row, so the delimiters have to be counted
        inside = _in_each_row(cells, delimiter).sum() if has_quotes else 0
        if width == 1 or _count(block, delimiter) - inside != len(cells) * (width - 1):
            return None
    starts = np.arange(len(cells) + 1)
    if not has_quotes:
        return Regular(cells, starts)
    if (lines := _count(block, "\n") + (block[-1] != _LF)) > len(cells):
        if oversized_column(cells, limits):  # likelier two stray quotes, which spoil only a row
            return None
        starts[1:] += _in_each_row(cells, "\n").cumsum()
    cells = cells.with_columns(pl.col(pl.String).replace("", None)) if b'""' in block else cells
    return Regular(cells, starts) if starts[-1] == lines else None


def _count(block: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _in_each_row(cells: pl.DataFrame, character: str) -> Ints:
    counts = np.zeros(len(cells), np.intp)
    for column in cells.select(pl.col(pl.String).str.count_matches(character, literal=True)):
        counts += column.fill_null(0).to_numpy()
    return counts


def _has_lone_return(block: bytes) -> bool:
    codes = np.frombuffer(block, np.uint8)
    return block[-1] == _CR or bool((codes[1:][codes[:-1] == _CR] != _LF).any())


def _has_plain_quotes(block: bytes, dialect: Dialect) -> bool:
    """Whether all quotes enclose whole cells, in rows where no cell starts with a space."""
    mark = rf"\x{ord(dialect.delimiter):02x}"
    inside = r'[^"\r\n]' if dialect.has_bare_quotes else '[^"]'
    cell = rf'("({inside}|"")*"|[^ "{mark}\r\n][^"{mark}\r\n]*)?'
    row = rf'([^"\r\n]*|{cell}({mark}{cell})*)'
    text = pl.Series([block]).cast(pl.String)
    return bool(text.str.contains(rf"\A{row}(\r?\n{row})*\z").item())
