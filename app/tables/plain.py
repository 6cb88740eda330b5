"""Turns a large file's plain numbers into floats as it is read, so its text needn't be kept."""

import numpy as np
import polars as pl

from app.model.values import MISSING_WORDS

_LEADING_ZERO = r"^\s*0\d+\s*$"


def compacted(cells: pl.DataFrame, wanted: list[str]) -> pl.DataFrame:
    """Those `wanted` columns become floats that, in this batch, lose nothing by it."""
    if not (wanted := [name for name in wanted if cells[name].dtype == pl.String]):
        return cells
    text = pl.col(wanted)
    is_padded = cells[:1].select(text.str.contains("^ | $").any()).transpose().to_series().any()
    floats = cells.select(
        (text.str.strip_chars(" ") if is_padded else text).cast(pl.Float64, strict=False)
    )
    return cells.with_columns([each for each in floats if _is_whole_story(cells[each.name], each)])


def _is_whole_story(cells: pl.Series, floats: pl.Series) -> bool:
    values = floats.to_numpy()
    if len(rest := np.flatnonzero(~np.isfinite(values))):
        words = cells.gather(rest).drop_nulls().unique().str.strip_chars().str.to_lowercase()
        if not words.is_in(list(MISSING_WORDS)).all():
            return False
    return bool((values[:100] % 1 > 0).any()) or not cells.str.contains(_LEADING_ZERO).any()
