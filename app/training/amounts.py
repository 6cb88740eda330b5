"""The columns that say how much a row counts: its weight and its exposure."""

from dataclasses import replace
from typing import Literal

import numpy as np

from app.errors import Invalid, counted, quoted
from app.model.arrays import Ints
from app.model.fields import NumberField
from app.tables.columns.column import Column
from app.tables.table import Table
from app.training.spec import TrainSpec

Role = Literal["weight", "exposure"]


def named_amount(table: Table, spec: TrainSpec, role: Role) -> Column | None:
    if not (name := getattr(spec, role)):
        return None
    column = table.column(name, role)
    opening = f"{role} names {quoted(column.name)}"
    if column is table.column(spec.target, "target"):
        raise Invalid("invalid_field", f"{opening}, which is the target. Choose another column.")
    if column in (table.column(feature, "features") for feature in spec.features or ()):
        raise Invalid("invalid_field", f"{opening}, which is in features too. Take it out there.")
    if column.problem:
        raise column.problem
    if not isinstance(column.field, NumberField):
        detail = f"{opening}, which is read as {column.type}, and it needs numbers."
        raise Invalid(f"invalid_{role}", f"{detail} Mend it, or set column_types.")
    return column


def checked_amount(table: Table, column: Column, rows: Ints, role: Role) -> Column:
    """Under the rule that later rows are read by, too. Only the used `rows` must keep to it."""
    assert isinstance(column.field, NumberField)
    field = replace(column.field, required="above 0" if role == "exposure" else "of 0 or more")
    checked = Column(field, column.cells)
    if len(bad := np.intersect1d(checked.reading.bad_rows, rows, assume_unique=True)):
        value = column.values[bad[0]]
        raise Invalid(
            f"invalid_{role}",
            f"The {role} {quoted(column.name)} needs a number {field.required} in every row, but "
            f"is {'missing' if np.isnan(value) else f'{value:g}'} on {table.places.of(bad[0])} "
            f"({counted(len(bad), 'such row')} in all). Mend or remove them.",
        )
    if not checked.values[rows].any():
        detail = f"The {role} {quoted(column.name)} is 0 in every usable row."
        raise Invalid(f"invalid_{role}", f"{detail} Give some rows more.")
    return checked
