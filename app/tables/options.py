"""How to read a file, where the user knows better than detection."""

import codecs
from typing import Literal

from pydantic import Field, field_validator

from app.inputs import Options
from app.results.datasets import ColumnType as ColumnType

_DELIMITER_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
}


class ReadOptions(Options):
    header: bool | None = None
    """Whether the file has a row of column names. Without one they are `column_1`, `column_2`, …"""
    column_names: list[str] | None = None
    """One name for each column, in place of the file's own."""
    column_types: dict[str, ColumnType] = {}
    """Column name to `number`, `category`, `code` (a category whose spellings stay exactly
    apart), `date`, `time`, `duration` or `text` (a feature by its words), such as
    `{"rank": "category"}`."""
    na_values: list[str] = []
    """More values that mean missing, in any column, such as `-200` or `unknown`."""
    delimiter: str | None = None
    """One character, or `tab`, or `space` for any run of spaces and tabs."""

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, given: str) -> str:
        delimiter = _DELIMITER_NAMES.get(given.lower(), given)
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\x00':
            raise ValueError("give one ASCII character, 'tab' or 'space'")
        return delimiter

    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """Whether 01/02/03 has the day (`dmy`), the month (`mdy`) or the year (`ymd`) first."""
    sheet: str | None = Field(None, max_length=200)
    """A workbook's sheet, by name or by place from 1. By default, the first with a table."""
    keep_rows: bool | None = None
    """Keep the rows that look like totals, units, a repeated header or blanks."""
    skip_rows: int = Field(0, ge=0, le=10**9)
    """Lines to skip before the table."""
    encoding: str | None = None
    """The text encoding, such as `utf-8` or `cp1252`."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str) -> str:
        try:
            "a".encode(given)
        except LookupError:
            raise ValueError("it is no text encoding; try 'utf-8' or 'cp1252'") from None
        return codecs.lookup(given).name
