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
from app.tables.column import Column
from app.tables.formats import open_source
from app.tables.inference import Typed, Typer
from app.tables.options import ReadOptions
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
        batches = list(source.batches)
    if not batches:
        raise no_rows()
    lines = np.concatenate([batch.lines for batch in batches])
    cells = dict(zip(source.names, pl.concat([batch.cells for batch in batches]), strict=True))
    del batches
    declared = {
        find_name(name, source.names, "column_types"): kind
        for name, kind in options.column_types.items()
    }
    typer, typed = Typer(options, lines, source.unit), {}
    for name in source.names:
        typed[name] = typer.infer(name, cells[name], declared.get(name))
        if typed[name].mark not in ("1.234", "1,234"):
            del cells[name]
    _settle_open_numbers(typed, cells, typer, source.detected.get("delimiter"))
    columns = {name: each.column for name, each in typed.items()}
    return Table(columns, lines, source.detected, source.findings)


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
