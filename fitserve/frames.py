"""pandas frames to Polars and back, column by column, so that pyarrow isn't needed."""

import sys
from collections import Counter
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as selectors

from fitserve.errors import Invalid

_NATIVE_OBJECTS = ("string", "integer", "floating", "boolean", "date")


def as_polars(frame: Any) -> pl.DataFrame:
    """With NaN as null, and without a pandas index."""
    if isinstance(frame, pl.DataFrame):
        return frame.with_columns(selectors.float().fill_nan(None))
    if not ((pandas := sys.modules.get("pandas")) and isinstance(frame, pandas.DataFrame)):
        kind = type(frame).__name__
        raise TypeError(f"A table is a path, or a pandas or Polars DataFrame, not a {kind}.")
    if twice := [name for name, n in Counter(map(str, frame.columns)).items() if n > 1]:
        raise Invalid("ambiguous_column", f"Several columns are named {twice[0]!r}. Rename them.")
    return as_polars(pl.DataFrame({str(name): _series(cells) for name, cells in frame.items()}))


def like(frame: Any, answers: pl.DataFrame) -> Any:
    """`answers` as a frame of the same kind, with the same index."""
    if isinstance(frame, pl.DataFrame):
        return answers
    columns = {column.name: column.to_numpy() for column in answers}
    return sys.modules["pandas"].DataFrame(columns, index=frame.index)


def _series(cells: Any) -> pl.Series:
    pandas, dtype = sys.modules["pandas"], cells.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        levels = _series(pandas.Series(dtype.categories)).cast(pl.String).extend_constant(None, 1)
        return levels.gather(cells.cat.codes.to_numpy(np.int64)).cast(pl.Categorical)  # -1 is null
    if isinstance(dtype, pandas.PeriodDtype):
        return _series(cells.dt.start_time)
    if dtype.kind == "f":
        return pl.Series(cells.to_numpy(getattr(dtype, "numpy_dtype", None), na_value=np.nan))
    if isinstance(dtype, np.dtype) and dtype.kind in "biumM":
        return pl.Series((cells.dt.as_unit("us") if dtype.kind in "mM" else cells).to_numpy())
    values = cells.to_numpy(object, copy=True)
    values[cells.isna().to_numpy()] = None
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) == 1 and pandas.api.types.infer_dtype(values) in _NATIVE_OBJECTS:
        return pl.Series(values.tolist())
    # As text, 1.262 would be thousands to a model of decimal commas. Long ids need every digit.
    are_numbers = bool not in kinds and all(issubclass(kind, Real | Decimal) for kind in kinds)
    if are_numbers and any(value % 1 for value in values if value is not None):
        return pl.Series([None if x is None else float(x) for x in values], dtype=pl.Float64)
    # The server reads the text of the rest: zoned times, intervals and mixtures.
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
