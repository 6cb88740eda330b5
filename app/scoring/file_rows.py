"""A file's rows as a model's inputs, a batch at a time."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from app.errors import Invalid, listed, quoted
from app.model.arrays import Inputs, Ints, Truth
from app.model.fields import UNSEEN, BadCell, CategoryField, DateField, Field, NumberField
from app.model.model import Model
from app.model.names import match_names, spelled_as
from app.model.signature import Fault, Signature
from app.serving.cost import BLOCK_CELLS, cost
from app.serving.traffic import id_text
from app.settings import Limits
from app.tables.columns.calendars import count_orders, settle_order
from app.tables.columns.cells import BatchCells, as_text_cells
from app.tables.columns.decimals import Form, find_forms, points_may_matter, settle_decimals
from app.tables.formats.opening import open_source
from app.tables.options import ReadOptions
from app.tables.source import Batch, Source
from app.tables.table import declared_types, find_name

_MOST_ROWS = 2**17
"""Scored at a time. Several blocks are under way at once, and each holds its outputs."""


@dataclass(frozen=True)
class FileRows:
    source: Source
    signature: Signature
    """The model's, as this file spells it."""
    places: dict[str, int]
    options: ReadOptions
    id_column: str | None = None

    def in_blocks(self, model: Model, explain: bool = False) -> "FileRows":
        """A narrow file has a great many rows in a batch, and each may have many outputs."""
        most_rows = min(BLOCK_CELLS // cost(model, 1, explain).cells + 1, _MOST_ROWS)

        def blocks() -> Iterator[Batch]:
            for batch in self.source.batches():
                for start in range(0, len(batch.lines), most_rows):
                    yield batch.part(start, start + most_rows)

        return replace(self, source=replace(self.source, batches=blocks))

    def cells(self, batch: Batch, field: Field) -> BatchCells:
        return BatchCells(batch.cells.to_series(self.places[field.name]))

    def read(self, batch: Batch) -> tuple[Inputs, list[Fault]]:
        columns = {field.name: self.cells(batch, field) for field in self.signature.features}
        inputs, faults = self.signature.read(columns, len(batch.lines))
        if any(_lacks_order(fault.field) for fault in faults):
            return self.with_date_orders.read(columns, len(batch.lines))
        return inputs, faults

    def doubts_date_order(self, field: Field, bad_cell: object) -> bool:
        """Then it mustn't be skipped: other rows may have day and month swapped."""
        is_assumed = not self.options.date_order
        return isinstance(field, DateField) and is_assumed and field.fits_another_order(bad_cell)

    @cached_property
    def with_date_orders(self) -> Signature:
        """With the file's own order where it has none. That takes a pass, so it waits for need."""
        orders = {x.name: Counter[str]() for x in self.signature.features if _lacks_order(x)}
        for batch in self.source.batches() if orders else ():
            cells = batch.without_odd_rows().cells
            for name in orders:
                orders[name] += count_orders(as_text_cells(cells.to_series(self.places[name])))

        def respell(field: Field) -> Field:
            if not (isinstance(field, DateField) and field.name in orders):
                return field
            counts = orders[field.name]
            if not (order := settle_order(counts)) and counts["any"]:
                detail = f"The dates in column {quoted(field.name)} could have the day or the month"
                raise Invalid(
                    "ambiguous_date", f"{detail} first. Set date_order to 'dmy' or 'mdy'."
                )
            return replace(field, order=order)

        return self.signature.respelled(respell)

    def read_strictly(self, batch: Batch) -> Inputs:
        inputs, faults = self.read(batch)
        if faults:
            field, rows = min(faults, key=lambda fault: fault.rows[0])
            raise self.bad_cell(batch, field, int(rows[0]))
        return inputs

    def truth(self, batch: Batch) -> Truth:
        target = self.signature.target
        values, bad_rows = target.read_column(cells := self.cells(batch, target))
        if len(bad_rows):
            raise self.bad_cell(batch, target, int(bad_rows[0]))
        if isinstance(target, CategoryField) and len(unknown := np.flatnonzero(values == UNSEEN)):
            raise Invalid(
                "unknown_class",
                f"Column {quoted(target.name)}, {self.source.unit} {batch.lines[unknown[0]]}, has "
                f"{quoted(cells.series[int(unknown[0])])}, but the model's classes are "
                f"{listed(target.levels)}. Mend it, or list it in na_values.",
            )
        return values

    def ids(self, batch: Batch, rows: Ints | None = None) -> list[str]:
        """Of these rows, or of all."""
        assert self.id_column
        cells, lines = batch.cells.to_series(self.places[self.id_column]), batch.lines
        if rows is not None:
            cells, lines = cells.gather(rows), lines[rows]
        ids: list[str] = []
        try:
            ids.extend(map(id_text, cells.to_list()))
        except BadCell as error:
            place = f"Column {quoted(self.id_column)}, {self.source.unit} {lines[len(ids)]}"
            detail = f"{place}, has {quoted(cells[len(ids)] or '')}, but an id is {error.wanted}."
            raise Invalid("invalid_value", f"{detail} Mend it.") from None
        return ids

    def bad_cell(self, batch: Batch, field: Field, row: int) -> Invalid:
        cell = self.cells(batch, field).series[row]
        options = ", date_order or column_types" if isinstance(field, DateField) else " or decimal"
        way_out = f"Mend it, or set na_values{options}."
        if self.doubts_date_order(field, cell):
            way_out = "It is a date in another order, as other rows may be. Set date_order."
        return Invalid(
            "invalid_value",
            f"Column {quoted(field.name)}, {self.source.unit} {batch.lines[row]}, has "
            f"{quoted(cell)}, but the model needs {field.wanted_for(cell)}. {way_out}",
        )


def _lacks_order(field: Field) -> bool:
    return isinstance(field, DateField) and not field.order


@contextmanager
def open_rows(
    path: Path,
    options: ReadOptions,
    limits: Limits,
    signature: Signature,
    with_target: bool,
    id_column: str | None = None,
) -> Iterator[FileRows]:
    wanted = [*signature.names, signature.target.name] if with_target else signature.names
    with open_source(path, options, limits, wanted) as source:
        _check_width(source, signature, options)
        if with_target and not match_names([signature.target.name], source.names):
            detail = f"The file lacks {quoted(signature.target.name)}, the column of true values."
            raise Invalid("missing_feature", f"{detail} It has {listed(source.names)}.")
        spelled = dict(zip(wanted, spelled_as(wanted, source.names, "The file"), strict=True))
        if with_target:
            optional = [field.name for field in (signature.group, signature.weight) if field]
            spelled |= match_names(optional, source.names)
        if id_column:
            spelled[id_column] = find_name(id_column, source.names, "id_column")
        for name in source.unreadable.keys() & spelled.values():
            raise source.unreadable[name]
        place = {name: i for i, name in enumerate(source.names)}
        places = {name: place[own] for name, own in spelled.items()}
        declared = declared_types(options, source.names)
        signature = signature.respelled(
            lambda field: _as_given(field, options, declared.get(spelled.get(field.name, "")))
        )
        signature = _as_proven(source, signature, places, options)
        yield FileRows(source, signature, places, options, id_column)


def _check_width(source: Source, signature: Signature, options: ReadOptions) -> None:
    """Without names, a column taken out would silently shift those after it."""
    width = signature.headerless_width
    if width and source.detected.get("header") is False and not options.column_names:
        may_lack_target = signature.target.name == f"column_{width}"
        if len(source.names) not in ((width, width - 1) if may_lack_target else (width,)):
            raise Invalid(
                "missing_feature",
                f"The file has no header and {len(source.names)} columns, but the training file "
                f"had {width}. Keep them all in place, or name them with column_names.",
            )


def _as_given(field: Field, options: ReadOptions, declared: str | None) -> Field:
    """Under the request's read options."""
    is_words = isinstance(field, CategoryField) and declared in ("category", "code", "text")
    if declared not in (None, field.kind) and not is_words:
        detail = f"The model reads {quoted(field.name)} as a {field.kind}, not a {declared}."
        raise Invalid("invalid_field", f"{detail} Take it out of column_types.")
    field = replace(field, na_values=(*field.na_values, *options.na_values))
    if isinstance(field, DateField):
        order = options.date_order or field.order
        return replace(field, order=order, serial=field.serial or declared == "date")
    if isinstance(field, NumberField | CategoryField) and field.decimal:
        return replace(field, decimal=options.decimal or field.decimal)
    return field


def _as_proven(
    source: Source, signature: Signature, places: dict[str, int], options: ReadOptions
) -> Signature:
    """With the file's own decimal marks, which may take a pass over it."""
    marks: dict[str, str] = {}
    for field in (*signature.features, signature.target, signature.group, signature.weight):
        if field is None or field.name not in places:
            continue
        if (mark := getattr(field, "decimal", None)) and not options.decimal:
            marks[field.name] = mark
    forms: dict[str, set[Form]] = {name: set() for name in marks}
    delimiter = source.detected.get("delimiter")
    may_differ = points_may_matter(marks.values(), delimiter) or source.may_have_commas()
    unsettled = list(marks) if may_differ else []
    batches = source.batches()
    while unsettled and (batch := next(batches, None)):
        cells = batch.without_odd_rows().cells
        for name in unsettled:
            if (texts := cells.to_series(places[name])).dtype == pl.String:
                forms[name] |= find_forms(texts)
        # Once a column has proven the model's mark, nothing further on can overturn it.
        unsettled = [name for name in unsettled if marks[name] not in forms[name]]
    settled = settle_decimals(forms, delimiter, marks)

    def respell(field: Field) -> Field:
        name = quoted(field.name)
        if isinstance(field, NumberField | CategoryField) and field.name in settled:
            if not (mark := settled[field.name]):
                detail = f"Column {name} has numbers such as 1,234 or 1.234, and this file's"
                raise Invalid("ambiguous_number", f"{detail} decimal mark is unclear. Set decimal.")
            return replace(field, decimal=mark)
        return field

    return signature.respelled(respell)
