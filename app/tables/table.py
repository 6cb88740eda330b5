"""A whole file as typed columns."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from app.errors import Finding, Invalid, finding, quoted, suggestion
from app.model.fields import CategoryField, DateField, DurationField, Field, NumberField, cell_text
from app.model.names import match_names
from app.model.values import EXACT, shown
from app.results.datasets import DatasetColumn, Description
from app.tables.columns.cells import NumberCells, TextCells
from app.tables.columns.column import Column
from app.tables.columns.gathering import gather
from app.tables.columns.inference import Inference
from app.tables.options import ColumnType, ReadOptions
from app.tables.places import Places
from app.tables.source import Detected, Source

T = TypeVar("T")
_PREVIEW_ROWS = 20


@dataclass
class Table:
    columns: dict[str, Column]
    places: Places
    detected: Detected
    findings: list[Finding]

    def __len__(self) -> int:
        return len(self.places)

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
            "findings": self.findings + problems + [c.caveat for c in columns if c.caveat],
        }


def find_name(name: str, names: list[str], field: str, is_guess: bool = False) -> str:
    if found := match_names([name], names):
        return found[name]
    detail = f"{field} names {quoted(name)}, but the table has no such column."
    hint = " If the header was missed, set header=true or skip_rows." if is_guess else ""
    raise Invalid("unknown_column", f"{detail} {suggestion(name, names)}{hint}")


def declared_types(options: ReadOptions, names: list[str]) -> dict[str, ColumnType]:
    """`column_types`, by the file's own spelling of each name."""
    types = options.column_types.items()
    return {find_name(name, names, "column_types"): kind for name, kind in types}


@dataclass(frozen=True)
class RawTable:
    """Cells as they came, with what their file's reader knew."""

    cells: dict[str, NumberCells | TextCells]
    places: Places
    options: ReadOptions
    detected: Detected
    findings: list[Finding]
    declared: dict[str, ColumnType]
    never_numbers: frozenset[str]
    durations: frozenset[str]
    unreadable: dict[str, Invalid]

    @property
    def with_points(self) -> set[str]:
        """The columns that are kept as numbers, though their text may have had idle zeros."""
        return {k for k, x in self.cells.items() if isinstance(x, NumberCells) and x.has_points}

    def renamed(self, names: dict[str, str]) -> Self:
        def keyed(by_name: dict[str, T]) -> dict[str, T]:
            return {names.get(name, name): value for name, value in by_name.items()}

        return replace(
            self,
            cells=keyed(self.cells),
            declared=keyed(self.declared),
            unreadable=keyed(self.unreadable),
            never_numbers=frozenset(names.get(name, name) for name in self.never_numbers),
            durations=frozenset(names.get(name, name) for name in self.durations),
        )


def spelled_columns(source: Source, options: ReadOptions, as_text: Iterable[str] = ()) -> set[str]:
    """Those whose spellings are kept, even if they are all numbers."""
    declared = declared_types(options, source.names)
    never_numbers = {name for name, kind in declared.items() if kind != "number"}
    never_numbers |= source.categorical - declared.keys()
    return never_numbers | set(match_names(as_text, source.names).values())


def gathered(source: Source, options: ReadOptions, as_text: Iterable[str] = ()) -> RawTable:
    spelled = spelled_columns(source, options, as_text)
    cells, lines, findings = gather(source, spelled, options.decimal != ",")
    return RawTable(
        cells=cells,
        places=Places(lines, (source.unit,)),
        options=options,
        detected=source.detected,
        findings=source.findings + findings,
        declared=declared_types(options, source.names),
        never_numbers=frozenset(spelled_columns(source, options)),
        durations=frozenset(source.names[place] for place in source.durations),
        unreadable=source.unreadable,
    )


def typed(raw: RawTable) -> Table:
    inference = Inference(raw.options, raw.detected.get("delimiter"), raw.places)
    columns = inference.columns(raw.cells, raw.declared, raw.never_numbers)
    for column in (columns[name] for name in raw.durations):
        if column.type == "number" and not column.is_declared:
            field = DurationField(name=column.name, na_values=column.field.na_values)
            columns[column.name] = Column(field, column.cells, problem=column.problem)
    for name, problem in raw.unreadable.items():
        columns[name].problem = problem
    return Table(columns, raw.places, raw.detected, raw.findings)


def _describe(column: Column) -> DatasetColumn:
    field = column.field
    return {
        "name": column.name,
        "type": column.type,
        "missing": int(np.count_nonzero(column.missing)),
        "decimal": field.decimal if isinstance(field, NumberField) else None,
        "date_order": field.order if isinstance(field, DateField) else None,
    }


def _preview(column: Column) -> list[int | float | str | None]:
    gaps = column.missing[:_PREVIEW_ROWS].tolist()
    if column.is_free_text:
        cells = (column.cells[row] for row in range(len(gaps)))
        return [
            None if gap else shown(cell_text(x, "text")) for x, gap in zip(cells, gaps, strict=True)
        ]
    values = column.values[:_PREVIEW_ROWS].tolist()
    return [None if gap else _shown(column.field, x) for x, gap in zip(values, gaps, strict=True)]


def _shown(field: Field, value: float) -> int | float | str:
    if isinstance(field, CategoryField):
        return field.levels[int(value)]
    if isinstance(cell := field.written(value), str):
        return cell
    return int(value) if value.is_integer() and abs(value) < EXACT else value
