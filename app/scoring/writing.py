"""Frames to a CSV or Parquet file, one at a time."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from app.model.values import UNITS
from app.tables.columns.plain import CELLS_IN_A_CALL

_GROUP_ROWS, _GROUP_CELLS = 2**17, 2**22
_FORMULA = r"^[\s\x00-\x1f]*[=+\-@＝＋－＠]|^[\t\r]"
_NUMBER = rf"^ *[+-][{UNITS}]? ?[\d.,'’\s]*([eE][+-]?\d+)? ?[{UNITS}]? *$"


def _inert(texts: pl.Series) -> pl.Series:
    """An apostrophe before whatever a spreadsheet would run. Signed numbers stay numbers."""
    # Patterns are slow, so they see only the cells that sort where a formula can: blanks and signs
    # come before ".", and "=" and "@" before "A". A finite number among those is harmless.
    is_odd = texts < "."
    if (is_high := texts >= "=").any():
        is_odd |= (is_high & (texts < "A")) | (texts >= "\x7f")
    if not len(rows := is_odd.arg_true()):
        return texts
    odd = texts.gather(rows)
    is_other = ~odd.cast(pl.Float64, strict=False).is_finite().fill_null(False)
    rows, odd = rows.filter(is_other), odd.filter(is_other)
    if (odd == "").any():  # which Polars would write as two quotes
        texts = texts.replace("", None)
    runs = odd.str.contains(_FORMULA) & ~odd.str.contains(_NUMBER)
    return texts.clone().scatter(rows.filter(runs), "'" + odd.filter(runs)) if runs.any() else texts


def _inert_columns(batch: pl.DataFrame) -> Iterator[pl.Series]:
    """Those of text. Short ones are taken together."""
    columns, rows = [column for column in batch if column.dtype == pl.String], batch.height
    size = CELLS_IN_A_CALL // rows + 1
    for start in range(0, len(columns), size):
        group = columns[start : start + size]
        cells = _inert(pl.concat(group, rechunk=size > 1))
        yield from (cells.slice(i * rows, rows).alias(x.name) for i, x in enumerate(group))


def write_csv(batches: Iterator[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for i, batch in enumerate(batches):
            if i == 0:
                header = _inert(pl.Series(batch.columns)).to_frame().transpose()
                header.write_csv(file, include_header=False)
            columns = batch.to_dict() | {column.name: column for column in _inert_columns(batch)}
            pl.DataFrame(columns).write_csv(file, include_header=False)


def write_parquet(batches: Iterator[pl.DataFrame], path: Path) -> None:
    parts = []
    for i, batch in enumerate(batches):
        parts.append(path.with_suffix(f".{i}"))
        batch.write_ipc(parts[-1])
    group_rows = min(_GROUP_ROWS, _GROUP_CELLS // batch.width)  # a group is held whole
    pl.scan_ipc(parts, glob=False).sink_parquet(path, row_group_size=group_rows)
