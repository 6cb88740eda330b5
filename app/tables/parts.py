"""Several files as one table. Each has its own dialect, and types are inferred from them all."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import polars as pl

from app.errors import Finding, Invalid, TooLarge, quoted
from app.model.arrays import fractions
from app.model.fields import CategoryField, DateField, Field, NumberField
from app.model.names import match_names
from app.tables.columns.cells import NumberCells, TextCells, as_text_cells, end_to_end
from app.tables.columns.column import Column
from app.tables.columns.decimals import find_forms
from app.tables.options import ReadOptions
from app.tables.places import Places, in_part, part_label
from app.tables.table import RawTable, Table, typed

Spellings = dict[str, Field]
"""A part's own fields, for the columns that it spells in a way of its own."""


@contextmanager
def naming_part(number: int, filenames: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except (Invalid, TooLarge) as error:
        if len(filenames) == 1:
            raise
        where = part_label(number, filenames[number])
        raise type(error)(error.code, f"In {where}: {error.detail}") from None


def with_common_names(parts: list[RawTable]) -> list[RawTable]:
    """Each column under the name that it first had, whatever its case in later parts."""
    names: list[str] = []
    renamed = []
    for part in parts:
        common = {own: name for name, own in match_names(names, part.cells).items()}
        renamed.append(part.renamed(common))
        names += [own for own in part.cells if own not in common]
    return renamed


def joined(parts: list[RawTable], filenames: Sequence[str]) -> tuple[Table, list[Spellings]]:
    """The parts have common names. A column that one of them lacks can't be used."""
    if len(parts) == 1:
        return typed(parts[0]), [{}]
    names = list(dict.fromkeys(name for part in parts for name in part.cells))
    own = [typed(part).columns for part in parts]
    spellings: list[Spellings] = [{} for _ in parts]
    problems = {name: error for part in parts for name, error in part.unreadable.items()}
    delimiters = [part.detected.get("delimiter") for part in parts]
    for name in names:
        columns = [each.get(name) for each in own]
        by_delimiter: dict[str | None, list[Column | None]] = defaultdict(list)
        for delimiter, column in zip(delimiters, columns, strict=True):
            by_delimiter[delimiter].append(column)
        for number, column in enumerate(columns):
            alike = by_delimiter[delimiters[number]]
            where = part_label(number, filenames[number])
            if column is None:
                detail = f"The table's {where} has no column {quoted(name)}."
                problems[name] = Invalid("parts_differ", f"{detail} Add it, or exclude it.")
            elif isinstance(spelling := _spelling(column, alike), Invalid):
                problems[name] = Invalid(spelling.code, f"In {where}: {spelling.detail}")
            elif spelling:
                spellings[number][name] = spelling
    declared = {name: kind for part in parts for name, kind in part.declared.items()}
    never_numbers = frozenset().union(*(part.never_numbers for part in parts))
    cells = {
        name: end_to_end(
            [_cells(part, name, spelled) for part, spelled in zip(parts, spellings, strict=True)],
            as_text=name in never_numbers,
        )
        for name in names
    }
    positions = [in_part(number, part.places.positions) for number, part in enumerate(parts)]
    units = tuple(part.places.units[0] for part in parts)
    whole = RawTable(
        cells=cells,
        places=Places(np.concatenate(positions), units, tuple(filenames)),
        options=_common_options([part.options for part in parts]),
        detected={"format": parts[0].detected["format"]},  # no delimiter says anything of marks
        findings=[x for number, part in enumerate(parts) for x in _told(part, number, filenames)],
        declared=declared,
        never_numbers=never_numbers,
        durations=frozenset().union(*(part.durations for part in parts)),
        unreadable=problems,
    )
    table = replace(typed(whole), detected=parts[0].detected)
    for name, last in spellings[-1].items():
        _expect(table, name, last)
    return table, spellings


def neutral(cells: NumberCells | TextCells, own: Field | None) -> NumberCells | TextCells:
    """Spelled so that any field of the kind reads what `own` does. A bad cell stays as it is."""
    if own is None or isinstance(cells, NumberCells):
        return cells
    values, bad = own.read_column(TextCells(np.arange(len(cells.texts)), cells.texts))
    if isinstance(own, NumberField) and not len(bad):
        return NumberCells(values[cells.codes], has_points=True)
    texts = pl.Series(["" if x != x else str(own.written(x)) for x in values.tolist()])
    distinct = as_text_cells(texts.scatter(bad, cells.texts.gather(bad)))
    return TextCells(distinct.codes[cells.codes], distinct.texts)


def lost_spellings(table: Table, had_points: set[str]) -> frozenset[str]:
    """Of the columns that were fractions in some part, those that are levels: 1.10 is not 1.1."""
    fields = (table.columns[name].field for name in had_points)
    return frozenset(x.name for x in fields if isinstance(x, CategoryField) and not x.decimal)


def _cells(part: RawTable, name: str, spellings: Spellings) -> NumberCells | TextCells:
    if name not in part.cells:
        return NumberCells(np.full(len(part.places), np.nan))
    return neutral(part.cells[name], spellings.get(name))


def _spelling(column: Column, in_parts: list[Column | None]) -> Field | Invalid | None:
    """The field that its part needs, if the parts can't simply be read as one file.

    `in_parts` are those with its delimiter. Others may well have been saved in another country.
    """
    field = column.field
    if _is_open(column):
        return _as_in_others(column, [x for x in in_parts if x and not _is_open(x)])
    if isinstance(field, NumberField):
        return field if field.decimal == "," or _has_marks(column) else None
    if not (isinstance(field, DateField) and field.order):
        return None
    # A bad cell is passed on as it is, and the whole table might read it in another order.
    return column.problem if column.has_other_date_order else field


def _as_in_others(column: Column, others: list[Column]) -> Field | Invalid | None:
    """If those that tell all agree."""
    field = column.field
    if isinstance(field, DateField):
        orders = {x.field.order for x in others if isinstance(x.field, DateField)} - {None}
        return replace(field, order=orders.pop()) if len(orders) == 1 else column.problem
    assert isinstance(field, NumberField)
    marks = {x.field.decimal for x in others if isinstance(x.field, NumberField) and _tells(x)}
    return replace(field, decimal=marks.pop()) if len(marks) == 1 else column.problem


def _is_open(column: Column) -> bool:
    """Whether its own cells leave its decimal mark or its date order unsaid."""
    return bool(column.problem and column.problem.code.startswith("ambiguous_"))


def _tells(column: Column) -> bool:
    return bool(fractions(column.values).any())


def _has_marks(column: Column) -> bool:
    """Such as 1,234, which the part's options or its other columns have settled."""
    return isinstance(column.cells, TextCells) and bool(find_forms(column.cells.texts) - {"."})


def _expect(table: Table, name: str, spelled: Field) -> None:
    """Later files are likeliest to be spelled as the last part is."""
    field = table.columns[name].field
    if isinstance(field, NumberField) and isinstance(spelled, NumberField):
        table.columns[name].field = replace(field, decimal=spelled.decimal, largest=spelled.largest)
    elif isinstance(field, DateField) and isinstance(spelled, DateField):
        table.columns[name].field = replace(spelled, na_values=field.na_values)


def _common_options(options: list[ReadOptions]) -> ReadOptions:
    """Those that say what a value means. A part's dialect has been dealt with."""
    listed = [each.na_values for each in options if "na_values" in each.model_fields_set]
    na_values = list(dict.fromkeys(value for values in listed for value in values))
    return ReadOptions.parse({"na_values": na_values} if listed else {})


def _told(part: RawTable, number: int, filenames: Sequence[str]) -> Iterator[Finding]:
    for found in part.findings:
        where = part_label(number, filenames[number])
        yield found | {"message": f"In {where}: {found['message']}"}
