"""How a file to be scored spells a model's columns: as in training, unless it proves otherwise."""

from collections import Counter
from dataclasses import replace

import polars as pl

from app.errors import Invalid, quoted
from app.model.dates import DateOrder
from app.model.encoder import Feature
from app.model.values import Spelling
from app.tables.cells import read_dates
from app.tables.decimals import Mark, decimal_marks
from app.tables.options import ColumnType, ReadOptions
from app.tables.source import DroppedRows, Source
from app.tables.table import data_batches

_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")


def settle_spellings(
    source: Source,
    features: list[Feature],
    places: dict[str, int],
    declared: dict[int, ColumnType],
    options: ReadOptions,
) -> dict[str, Spelling]:
    spellings = {f.name: _given(f, options, declared.get(places[f.name])) for f in features}
    numbers = [f.name for f in features if f.type == "number" and not options.decimal]
    misses: dict[str, Counter[DateOrder | None]] = {
        f.name: Counter() for f in features if f.type == "date" and not spellings[f.name].date_order
    }
    marks: dict[str, set[Mark]] = {name: set() for name in numbers}
    for batch in data_batches(source, DroppedRows()) if numbers or misses else ():
        for name in numbers:
            marks[name] |= decimal_marks(batch.cells.to_series(places[name]))
        for name in misses:
            misses[name] += _unreadable_dates(batch.cells.to_series(places[name]), spellings[name])
    if decimal := _own_decimal(marks, spellings, source.detected.get("delimiter")):
        spellings |= {name: replace(spellings[name], decimal=decimal) for name in numbers}
    for name, missed in misses.items():
        if missed["dmy"] == missed["mdy"] < missed[None]:
            detail = f"The dates in column {quoted(name)} could have the day or the month first."
            raise Invalid("ambiguous_date", f"{detail} Set date_order to 'dmy' or 'mdy'.")
        order = min((None, *_ORDERS), key=missed.__getitem__)
        spellings[name] = replace(spellings[name], date_order=order)
    return spellings


def _given(feature: Feature, options: ReadOptions, declared: ColumnType | None) -> Spelling:
    if declared not in (None, feature.type):
        detail = f"The model reads {quoted(feature.name)} as a {feature.type}, not a {declared}."
        raise Invalid("invalid_field", f"{detail} Take it out of column_types.")
    stored = feature.spelling
    return replace(
        stored,
        decimal=options.decimal or stored.decimal,
        date_order=options.date_order or stored.date_order,
        serial_dates=declared == "date" or stored.serial_dates,
        na_values=(*stored.na_values, *options.na_values),
    )


def _own_decimal(
    marks: dict[str, set[Mark]], spellings: dict[str, Spelling], delimiter: str | None
) -> str | None:
    """The file's decimal mark, if it proves one that the model doesn't have."""
    proven = {mark for found in marks.values() for mark in found if mark in (".", ",")}
    differs = any(found & proven - {spellings[name].decimal} for name, found in marks.items())
    own = str(*proven) if differs and len(proven) == 1 else None
    for name, found in marks.items() if delimiter == "," else ():
        # A comma-separated file seldom has decimal commas, so one slip must not rescale a column.
        is_stale = not proven and spellings[name].decimal == "," and "1.234" in found
        if is_stale or (own == "," and found & {"1.234", "1,234"}):
            detail = f"Column {quoted(name)} has numbers such as 1,234 or 1.234, and this file's"
            raise Invalid("ambiguous_number", f"{detail} decimal mark is unclear. Set decimal.")
    return own


def _unreadable_dates(cells: pl.Series, spelling: Spelling) -> Counter[DateOrder | None]:
    rest = cells.gather(read_dates(cells, spelling).unreadable)
    by_order: dict[DateOrder | None, int] = {
        o: len(read_dates(rest, replace(spelling, date_order=o)).unreadable) for o in _ORDERS
    }
    return Counter(by_order) + Counter({None: len(rest)})
