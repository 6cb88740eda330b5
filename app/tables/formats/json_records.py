"""A JSON array of records, or JSON Lines. DuckDB hands the records over one by one."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from app.errors import Invalid, quoted
from app.settings import Limits
from app.tables.formats.bounds import check_width
from app.tables.formats.text_rows import in_batches, native_number
from app.tables.layout.names import own_names
from app.tables.options import ReadOptions
from app.tables.source import Batch, Size, Source, TextRow, no_rows

_SHAPE = 'Send an array of records, such as [{"a": 1}, {"a": 2}], or one record on each line.'


def read_json(path: Path, options: ReadOptions, limits: Limits, is_array: bool) -> Source:
    keys: dict[str, object] = {}
    count, has_cells = 0, False
    for record in _objects(path, is_array):
        keys |= record
        check_width(len(keys), limits)
        count += 1
        has_cells = has_cells or not any(isinstance(v, list | dict) for v in record.values())
    if not keys:
        raise no_rows()
    if count == 1 and not has_cells:
        raise Invalid("unreadable_file", f"The JSON is one nested object. {_SHAPE}")
    names, findings = own_names(list(keys), options)

    def batches() -> Iterator[Batch]:
        rows = (
            TextRow(number, [_text(record.get(key)) for key in keys])
            for number, record in enumerate(_objects(path, is_array), 1)
        )
        return in_batches(rows, len(names), limits)

    return Source(
        names, batches, {"format": "json"}, findings, Size.of(count, len(names)), unit="record"
    )


def _objects(path: Path, is_array: bool) -> Iterator[dict[str, Any]]:
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
        try:
            query = "select * from read_json_objects(?, format=?)"
            database.execute(query, [str(path), "array" if is_array else "unstructured"])
            while rows := database.fetchmany(2048):
                for (text,) in rows:
                    if not isinstance(record := json.loads(text), dict):
                        raise Invalid("unreadable_file", f"{quoted(text)} is no record. {_SHAPE}")
                    yield record
        except (duckdb.Error, ValueError, RecursionError) as error:
            reason = str(error).rpartition(f'"{path}", ')[2].strip(". ")
            raise Invalid(
                "unreadable_file", f"The JSON is broken ({reason[:120]}). {_SHAPE}"
            ) from None


def _text(value: Any) -> str:
    if type(value) is float:
        return native_number(value)
    if value is None:
        return ""
    return str(value) if type(value) in (str, int) else json.dumps(value)
