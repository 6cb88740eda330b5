"""Gathers a large file's plain numbers as it is read, so that their text needn't be kept."""

import numpy as np
import polars as pl

from app.model.arrays import Floats, Ints
from app.model.values import MISSING_WORDS
from app.tables.cells import LEADING_ZERO, as_text, cast_plain


class Gatherer:
    """One column, batch by batch. While it is plain, all but its first batch is kept as floats."""

    def __init__(self, first: pl.Series, numbers: Floats | None) -> None:
        self._chunks = [first]
        # A bytearray grows in place, where joining batches at the end would take twice the room.
        self._floats = None if numbers is None else bytearray(numbers.tobytes())
        self._missing: list[tuple[Ints, pl.Series]] = []
        """Where the floats stand for words such as NA, which would be levels in a category."""

    @property
    def numbers(self) -> Floats | None:
        """All of the column's values, if it stayed plain."""
        return None if self._floats is None else np.frombuffer(self._floats)

    def add(self, cells: pl.Series) -> None:
        if self._floats is not None and (values := _lossless(cells)) is not None:
            if cells.dtype == pl.String and len(rows := np.flatnonzero(np.isnan(values))):
                self._missing.append((rows + len(self._floats) // 8, cells.gather(rows)))
            self._floats += values.data.cast("B")
            return
        if self.numbers is not None:  # then the whole column is judged as text after all
            texts = as_text(pl.Series(self.numbers))
            if self._missing:
                places, words = zip(*self._missing, strict=True)
                texts = texts.scatter(np.concatenate(places), pl.concat(words))
            self._chunks.append(texts[len(self._chunks[0]) :])
            self._floats = None
        self._chunks.append(as_text(cells) if self._chunks[0].dtype == pl.String else cells)

    def cells(self) -> pl.Series:
        return pl.concat(self._chunks)


def _lossless(cells: pl.Series) -> Floats | None:
    values = cast_plain(cells)
    if cells.dtype != pl.String:
        return None if np.isinf(values).any() else values
    if len(rest := np.flatnonzero(~np.isfinite(values))):
        words = cells.gather(rest).drop_nulls().unique().str.strip_chars().str.to_lowercase()
        if not words.is_in(list(MISSING_WORDS)).all():
            return None
    has_fractions = (values[:100] % 1 > 0).any()
    return values if has_fractions or not cells.str.contains(LEADING_ZERO).any() else None
