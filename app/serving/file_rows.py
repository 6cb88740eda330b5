"""A file's rows as a model's inputs, in batches. The model's stored types rule.

Only workers import this, since it loads Polars.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from app.errors import Invalid, quoted
from app.model.arrays import Floats, Inputs
from app.model.encoder import Encoder, Feature
from app.model.model import Model
from app.model.values import Spelling
from app.serving.file_spellings import settle_spellings
from app.serving.rows import spelled_as
from app.settings import Limits
from app.tables.cells import distinct_texts, read_dates, read_numbers
from app.tables.formats.opening import open_source
from app.tables.options import ReadOptions
from app.tables.source import Batch, DroppedRows, Source
from app.tables.table import data_batches, declared_types


@dataclass
class FileRows:
    source: Source
    encoder: Encoder
    spellings: dict[str, Spelling]
    places: dict[str, int]
    dropped: DroppedRows = field(default_factory=DroppedRows)
    count: int = 0

    def batches(self) -> Iterator[Batch]:
        for batch in data_batches(self.source, self.dropped):
            self.count += len(batch.lines)
            yield batch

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
        wanted = f"a {feature.type}"
        if not len(bad):
            bad, wanted = np.flatnonzero(abs(values) > feature.largest), feature.range_hint
        if len(bad):
            raise Invalid(
                "invalid_value",
                f"Column {quoted(feature.name)}, {self.source.unit} {batch.lines[bad[0]]}, has "
                f"{quoted(cells[int(bad[0])])}, but the model needs {wanted}. Mend it, or set "
                f"na_values{', date_order or column_types' if is_date else ' or decimal'}.",
            )
        return values


@contextmanager
def open_rows(
    path: Path, options: ReadOptions, limits: Limits, model: Model, extra: list[Feature]
) -> Iterator[FileRows]:
    """Reads the file twice: first for its own decimal mark and date order, then for its rows."""
    features = model.encoder.features + extra
    wanted = [feature.name for feature in features]
    with open_source(path, options, limits, wanted) as source:
        _check_places(source, model, options)
        found = spelled_as(wanted, source.names, "The file")
        place_of = {name: place for place, name in enumerate(source.names)}
        places = {name: place_of[spelled] for name, spelled in zip(wanted, found, strict=True)}
        declared = {place_of[n]: kind for n, kind in declared_types(options, source.names).items()}
        spellings = settle_spellings(source, features, places, declared, options)
        yield FileRows(source, model.encoder, spellings, places)


def _check_places(source: Source, model: Model, options: ReadOptions) -> None:
    """Without names, a column taken out would silently shift those after it."""
    width = model.headerless_width
    if width and source.detected.get("header") is False and not options.column_names:
        widths = {width, width - (model.target == f"column_{width}")}
        if len(source.names) not in widths:
            raise Invalid(
                "missing_feature",
                f"The file has no header and {len(source.names)} columns, but the training file "
                f"had {width}. Keep them all in place, or name them with column_names.",
            )
