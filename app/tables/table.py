"""A whole file as typed columns."""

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
from app.settings import Limits
from app.tables.cells import as_text, read_numbers
from app.tables.column import Column, named_as_id
from app.tables.formats import open_source
from app.tables.inference import Typed, Typer
from app.tables.options import ReadOptions
from app.tables.plain import compacted
from app.tables.source import no_rows

_PREVIEW_ROWS = 20


@dataclass
class Table:
    columns: dict[str, Column]
    lines: Ints
    detected: dict[str, Any]
    findings: list[Finding]

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, name: str, field: str) -> Column:
        """The column that the request's `field` names."""
        is_guess = any(
            each["code"] in ("no_header", "title_rows", "units_row") for each in self.findings
        )
        return self.columns[find_name(name, list(self.columns), field, is_guess)]

    def describe(self) -> dict[str, Any]:
        columns = self.columns.values()
        problems = [
            finding(c.problem.code, c.problem.detail, [c.name]) for c in columns if c.problem
        ]
        rows = zip(*(_preview(column) for column in columns), strict=True)
        return {
            "rows": len(self),
            "detected": self.detected,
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


def read_table(path: Path, options: ReadOptions, limits: Limits) -> Table:
    with open_source(path, options, limits) as source:
        declared = {
            find_name(name, source.names, "column_types"): kind
            for name, kind in options.column_types.items()
        }
        if (first := next(source.batches, None)) is None:
            raise no_rows()
        typer = Typer(options, first.lines, source.unit)
        chunks = {name: [cells] for name, cells in zip(source.names, first.cells, strict=True)}
        typed = {name: typer.infer(name, chunks[name][0], declared.get(name)) for name in chunks}
        plain = {
            name: chunks[name][0].name for name in chunks if _is_plain(typed[name], chunks[name][0])
        }
        # Whole numbers still come as text, which may yet show leading zeros.
        source.floats |= {place for name, place in plain.items() if typed[name].mark == "."}
        line_chunks = [first.lines]
        for batch in source.batches:
            line_chunks.append(batch.lines)
            for name, chunk in zip(chunks, compacted(batch.cells, [*plain.values()]), strict=True):
                chunks[name].append(chunk)
    typer.lines = lines = np.concatenate(line_chunks)
    cells = {}
    for name in source.names:
        own, column = chunks.pop(name), typed[name].column
        if name in plain and all(chunk.dtype != pl.String for chunk in own[1:]):
            later = read_numbers(pl.concat(own[1:]), column.spelling) if own[1:] else None
            if not (later and len(later.unreadable)):
                column.data = (
                    np.concatenate([column.numbers, later.values]) if later else column.data
                )
                continue
        whole = pl.concat([as_text(chunk) for chunk in own] if name in plain else own)
        if len(own) > 1:  # what the first batch suggested doesn't settle it
            typed[name] = typer.infer(name, whole, declared.get(name))
        if typed[name].mark in ("1.234", "1,234"):
            cells[name] = whole
    _settle_open_numbers(typed, cells, typer, source.detected.get("delimiter"))
    columns = {name: each.column for name, each in typed.items()}
    return Table(columns, lines, source.detected, source.findings)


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


def _describe(column: Column) -> dict[str, Any]:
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
