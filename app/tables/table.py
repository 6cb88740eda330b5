"""A whole file as typed columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from app.errors import Finding, Invalid, finding, quoted, suggestion
from app.model.arrays import Ints
from app.model.dates import date_text
from app.model.names import match_names
from app.model.values import shown
from app.results.datasets import DatasetColumn, Description
from app.settings import Limits
from app.tables.cells import without_listed
from app.tables.column import Column, named_as_id
from app.tables.formats.opening import open_source
from app.tables.inference import Typed, Typer
from app.tables.options import ColumnType, ReadOptions
from app.tables.plain import Gatherer
from app.tables.source import Batch, Detected, DroppedRows, Source, no_rows

_PREVIEW_ROWS = 20


@dataclass
class Table:
    columns: dict[str, Column]
    lines: Ints
    detected: Detected
    findings: list[Finding]

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, name: str, field: str) -> Column:
        """The column that the request's `field` names."""
        is_guess = any(
            each["code"] in ("no_header", "title_rows", "units_row") for each in self.findings
        )
        return self.columns[find_name(name, list(self.columns), field, is_guess)]

    def describe(self) -> Description:
        columns = self.columns.values()
        problems = [
            finding(c.problem.code, c.problem.detail, [c.name]) for c in columns if c.problem
        ]
        rows = zip(*(_preview(column) for column in columns), strict=True)
        return {
            "rows": len(self),
            "detected": dict(self.detected),
            "columns": [_describe(column) for column in columns],
            "preview": [dict(zip(self.columns, row, strict=True)) for row in rows],
            "findings": self.findings + problems,
        }


def find_name(name: str, names: list[str], field: str, is_guess: bool = False) -> str:
    if found := match_names([name], names):
        return found[name]
    detail = f"{field} names {quoted(name)}, but the table has no such column."
    hint = " If the header was missed, set header=true or skip_rows."
    raise Invalid("unknown_column", f"{detail} {suggestion(name, names)}{hint * is_guess}")


def declared_types(options: ReadOptions, names: list[str]) -> dict[str, ColumnType]:
    """`column_types`, by the file's own spelling of each name."""
    types = options.column_types.items()
    return {find_name(name, names, "column_types"): kind for name, kind in types}


def data_batches(source: Source, dropped: DroppedRows) -> Iterator[Batch]:
    for batch in source.batches():
        dropped.add(batch)
        if len((data := batch.data()).lines):
            yield data


def read_table(path: Path, options: ReadOptions, limits: Limits) -> Table:
    with open_source(path, options, limits) as source:
        declared = declared_types(options, source.names)
        batches = data_batches(source, dropped := DroppedRows())
        if (first := next(batches, None)) is None:
            raise no_rows()
        typer = Typer(options, first.lines, source.unit)
        typed, gatherers = {}, {}
        for name, start in zip(source.names, first.cells, strict=True):
            typed[name] = typer.infer(name, start, declared.get(name))
            is_plain = _is_plain(typed[name], start)
            gatherers[name] = Gatherer(start, typed[name].column.numbers if is_plain else None)
        lines = [first.lines]
        for batch in batches:
            lines.append(batch.lines)
            for gatherer, chunk in zip(gatherers.values(), batch.cells, strict=True):
                gatherer.add(chunk)
    typer.lines, cells = np.concatenate(lines), {}
    for name in source.names:
        gatherer, column = gatherers.pop(name), typed[name].column
        if (numbers := gatherer.numbers) is not None:
            column.data = without_listed(numbers, column.spelling)
        elif len(lines) > 1:  # what the first batch suggested doesn't settle it
            typed[name] = typer.infer(name, gatherer.cells(), declared.get(name))
        if typed[name].mark in ("1.234", "1,234"):
            cells[name] = gatherer.cells()
    _settle_open_numbers(typed, cells, typer, source.detected.get("delimiter"))
    columns = {name: each.column for name, each in typed.items()}
    return Table(columns, typer.lines, source.detected, source.findings + dropped.findings())


def _is_plain(typed: Typed, cells: pl.Series) -> bool:
    """Whether a column starts as text that is simply numbers with a decimal point."""
    column = typed.column
    is_number = column.type == "number" and not (column.problem or named_as_id(column.name))
    has_points = typed.mark in (".", None) and column.spelling.decimal == "."
    return is_number and has_points and cells.dtype == pl.String and not column.spelling.percent


def _settle_open_numbers(
    typed: dict[str, Typed], cells: dict[str, pl.Series], typer: Typer, delimiter: str | None
) -> None:
    """A column of only 1.234 or 1,234 follows the others where they all have decimal commas."""
    proven = {each.mark for each in typed.values()} & {".", ","}
    if proven == {","} and delimiter == ",":  # there, 1,2 is as likely a list as a number
        proven = {".", ","} if any(each.mark == "1.234" for each in typed.values()) else set()
    with_commas = replace(typer, options=typer.options.model_copy(update={"decimal": ","}))
    if proven == {","}:  # whole numbers too, since later rows may have fractions
        for each in typed.values():
            each.column.spelling = replace(each.column.spelling, decimal=",")
    for name in cells:
        column = typed[name].column
        if proven == {","}:
            typed[name] = with_commas.infer(name, cells[name], "number")
            typed[name].column.declared = column.declared
        elif typed[name].mark == "1.234" and ("," in proven or (delimiter == ";" and not proven)):
            column.problem = column.problem or typer.ask_decimal(name, cells[name], ".")


def _describe(column: Column) -> DatasetColumn:
    return {
        "name": column.name,
        "type": column.type,
        "missing": int(column.missing.sum()),
        "decimal": column.spelling.decimal if column.type == "number" else None,
        "date_order": column.spelling.date_order if column.type == "date" else None,
    }


def _preview(column: Column) -> list[Any]:
    values: list[Any]
    if column.type == "category":
        values = [column.coded.levels[code] for code in column.coded.codes[:_PREVIEW_ROWS]]
    else:
        values = list(column.data[:_PREVIEW_ROWS])
    show = {"number": _json_number, "date": date_text}.get(column.type, lambda v: shown(str(v)))
    absent = column.missing[:_PREVIEW_ROWS]
    return [None if gone else show(value) for value, gone in zip(values, absent, strict=True)]


def _json_number(number: float) -> int | float:
    return int(number) if float(number).is_integer() and abs(number) < 2**53 else float(number)
