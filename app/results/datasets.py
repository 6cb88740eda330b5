"""A stored table, and how it was read."""

from datetime import datetime
from typing import Any, Literal

from app.errors import Finding
from app.results.base import Result

ColumnType = Literal["number", "category", "code", "date", "time", "duration", "text"]


class DatasetEntry(Result):
    id: str
    filename: str
    bytes: int
    rows: int | None
    """`null` until the file has been read."""
    created_at: datetime


class DatasetColumn(Result):
    name: str
    type: ColumnType
    missing: int
    decimal: str | None
    date_order: str | None


class Description(Result):
    rows: int | None
    detected: dict[str, Any]
    """The format, and whichever of encoding, delimiter, sheet and header apply to it."""
    columns: list[DatasetColumn]
    preview: list[dict[str, int | float | str | None]]
    """The first 20 rows, as they were understood."""
    findings: list[Finding]


class Dataset(DatasetEntry, Description):
    options: dict[str, Any]
    """The read options that were given."""
