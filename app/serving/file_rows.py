"""A file's rows as a model's inputs, in batches. The model's stored types rule.

Only workers import this, since it loads Polars.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from app.errors import Invalid, quoted
from app.model.arrays import Floats, Inputs
from app.model.dates import DateOrder
from app.model.encoder import LARGEST_NUMBER, Encoder, Feature
from app.model.values import Spelling
from app.serving.rows import spelled_as
from app.settings import Limits
from app.tables.cells import distinct_texts, read_dates, read_numbers
from app.tables.decimals import decimal_mark
from app.tables.formats import open_source
from app.tables.options import ReadOptions
from app.tables.source import Batch, Source
from app.tables.table import find_name


@dataclass
class FileRows:
    source: Source
    encoder: Encoder
    spellings: dict[str, Spelling]
    places: dict[str, int]

    def cells(self, batch: Batch, feature: Feature) -> pl.Series:
        return batch.cells.to_series(self.places[feature.name])

    def inputs(self, batch: Batch) -> Inputs:
        numbers = np.empty((len(batch.lines), len(self.encoder.numbers)), order="F")
        for i, feature in enumerate(self.encoder.numbers):
            numbers[:, i] = self.values(batch, feature)
        categories = []
        for feature in self.encoder.categories:
            coded, spelling = (
                distinct_texts(self.cells(batch, feature)),
                self.spellings[feature.name],
            )
            levels = ["" if spelling.is_listed(level) else level for level in coded.levels]
            categories.append(coded._replace(levels=levels))
        return Inputs(numbers, categories)

    def values(self, batch: Batch, feature: Feature) -> Floats:
        cells, is_date = self.cells(batch, feature), feature.type == "date"
        values, bad = (read_dates if is_date else read_numbers)(cells, self.spellings[feature.name])
        if len(bad) or len(bad := np.flatnonzero(abs(values) > LARGEST_NUMBER)):
            row = int(bad[0])
            raise Invalid(
                "invalid_value",
                f"Column {quoted(feature.name)}, {self.source.unit} {batch.lines[row]}, has "
                f"{quoted(cells[row])}, which the model can't read as a {feature.type}. Mend it, "
                f"or set na_values{', date_order or column_types' if is_date else ' or decimal'}.",
            )
        return values


@contextmanager
def open_rows(
    path: Path, options: ReadOptions, limits: Limits, encoder: Encoder, extra: list[Feature]
) -> Iterator[FileRows]:
    """Reads the file twice: first for its own decimal mark and date order, then for its rows."""
    features = encoder.features + extra
    with open_source(path, options, limits) as source:
        names = spelled_as([feature.name for feature in features], source.names, "The file")
        places = {f.name: source.names.index(name) for f, name in zip(features, names, strict=True)}
        declared = {
            find_name(name, source.names, "column_types"): kind
            for name, kind in options.column_types.items()
        }
        spellings = {}
        for feature, name in zip(features, names, strict=True):
            if declared.get(name, feature.type) != feature.type:
                detail = (
                    f"The model reads {quoted(name)} as a {feature.type}, whatever column_types"
                )
                raise Invalid("invalid_field", f"{detail} says. Take it out.")
            spellings[feature.name] = _given(
                feature.spelling, options, declared.get(name) == "date"
            )
        _settle(FileRows(source, encoder, spellings, places), features, options)
    with open_source(path, options, limits) as source:
        yield FileRows(source, encoder, spellings, places)


def _given(stored: Spelling, options: ReadOptions, serial_dates: bool) -> Spelling:
    return Spelling(
        options.decimal or stored.decimal,
        options.date_order or stored.date_order,
        serial_dates or stored.serial_dates,
        (*stored.na_values, *options.na_values),
    )


def _settle(rows: FileRows, features: list[Feature], options: ReadOptions) -> None:
    """Change a stored spelling only where the whole file proves another."""
    numbers = [f for f in features if f.type == "number" and not options.decimal]
    dates = [f for f in features if f.type == "date" and not rows.spellings[f.name].date_order]
    proven, contradicts = set(), False
    misses: dict[str, dict[DateOrder | None, int]] = {
        f.name: {None: 0, "dmy": 0, "mdy": 0} for f in dates
    }
    for batch in rows.source.batches if numbers or dates else ():
        for feature in numbers:
            if (mark := decimal_mark(rows.cells(batch, feature))) in (".", ","):
                proven.add(mark)
                contradicts |= mark != feature.spelling.decimal
        for feature in dates:
            for order in misses[feature.name]:
                spelling = replace(rows.spellings[feature.name], date_order=order)
                if (
                    not (count := len(read_dates(rows.cells(batch, feature), spelling).unreadable))
                    and not order
                ):
                    break
                misses[feature.name][order] += count
    if contradicts and len(proven) == 1:
        for feature in numbers:
            rows.spellings[feature.name] = replace(
                rows.spellings[feature.name], decimal=str(*proven)
            )
    for name, missed in misses.items():
        if missed["dmy"] == missed["mdy"] < missed[None]:
            detail = f"The dates in column {quoted(name)} could have the day or the month first."
            raise Invalid("ambiguous_date", f"{detail} Set date_order to 'dmy' or 'mdy'.")
        rows.spellings[name] = replace(
            rows.spellings[name], date_order=min(missed, key=missed.__getitem__)
        )
