"""How a file to be scored spells a model's columns: as in training, unless it proves otherwise."""

from collections import Counter
from dataclasses import replace
from typing import get_args

import polars as pl

from app.errors import Invalid, quoted
from app.model.dates import DateOrder
from app.model.encoder import Feature
from app.model.values import Spelling
from app.tables.cells import read_dates
from app.tables.decimals import decimal_mark
from app.tables.options import ColumnType, ReadOptions
from app.tables.source import Source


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
    proven, contradicts = set(), False
    for batch in source.batches if numbers or misses else ():
        for name in numbers:
            if (mark := decimal_mark(batch.cells.to_series(places[name]))) in (".", ","):
                proven.add(mark)
                contradicts |= mark != spellings[name].decimal
        for name in misses:
            misses[name] += _unreadable_dates(batch.cells.to_series(places[name]), spellings[name])
    if contradicts and len(proven) == 1:
        spellings |= {name: replace(spellings[name], decimal=str(*proven)) for name in numbers}
    for name, missed in misses.items():
        if missed["dmy"] == missed["mdy"] < missed[None]:
            detail = f"The dates in column {quoted(name)} could have the day or the month first."
            raise Invalid("ambiguous_date", f"{detail} Set date_order to 'dmy' or 'mdy'.")
        order = min((None, *get_args(DateOrder)), key=missed.__getitem__)
        spellings[name] = replace(spellings[name], date_order=order)
    return spellings


def _given(feature: Feature, options: ReadOptions, declared: ColumnType | None) -> Spelling:
    if declared not in (None, feature.type):
        detail = f"The model reads {quoted(feature.name)} as a {feature.type}, not a {declared}."
        raise Invalid("invalid_field", f"{detail} Take it out of column_types.")
    stored = feature.spelling
    return Spelling(
        options.decimal or stored.decimal,
        options.date_order or stored.date_order,
        declared == "date" or stored.serial_dates,
        (*stored.na_values, *options.na_values),
    )


def _unreadable_dates(cells: pl.Series, spelling: Spelling) -> Counter[DateOrder | None]:
    rest = cells.gather(read_dates(cells, spelling).unreadable)
    orders = get_args(DateOrder)
    by_order = {
        o: len(read_dates(rest, replace(spelling, date_order=o)).unreadable) for o in orders
    }
    return Counter({None: len(rest), **by_order})
