"""Takes out the rows that are no data, and counts them."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from app.errors import Finding, counted, finding
from app.model.arrays import Ints
from app.tables.source import Batch
from app.tables.totals import total_rows

_NOUNS = {
    "blank_rows": "blank row",
    "repeated_header": "repeated header",
    "totals_row": "totals row",
}


def only_data(
    batches: Iterator[Batch], header: list[str] | None, findings: list[Finding]
) -> Iterator[Batch]:
    counts: dict[str, int] = defaultdict(int)
    first_lines: dict[str, int] = {}

    def without(batch: Batch, code: str, rows: Ints | list[int]) -> Batch:
        if not len(rows):
            return batch
        counts[code] += len(rows)
        first_lines.setdefault(code, int(batch.lines[rows[0]]))
        keep = np.ones(len(batch.lines), bool)
        keep[rows] = False
        return Batch(batch.cells.filter(keep), batch.lines[keep])

    held, is_first = None, True  # one batch is held back, to know which is the last
    for batch in batches:
        batch = without(batch, "blank_rows", _rows_like(batch.cells, [""] * batch.cells.width))
        batch = without(batch, "repeated_header", _rows_like(batch.cells, header) if header else [])
        if len(batch.lines):
            if held is not None:
                yield without(held, "totals_row", total_rows(held.cells, is_first, is_last=False))
                is_first = False
            held = batch
    if held is not None:
        held = without(held, "totals_row", total_rows(held.cells, is_first, is_last=True))
    for code, count in counts.items():
        where = f"{'the first ' * (count > 1)}on line {first_lines[code]}"
        findings.append(finding(code, f"Dropped {counted(count, _NOUNS[code])}, {where}."))
    if held is not None and len(held.lines):
        yield held


def _rows_like(cells: pl.DataFrame, texts: list[str]) -> Ints:
    first, wanted = cells.to_series(), texts[0].strip(" \t")
    if first.dtype != pl.String:
        maybe = first.is_null()
    elif wanted:  # a quick first sieve
        maybe = first.str.starts_with(wanted[0]) | (first < "!") | first.str.starts_with("\ufeff")
    else:
        maybe = (first < "!").fill_null(True)  # padding sorts before "!"
    rows: Ints = maybe.arg_true().to_numpy()
    for column, text in zip(cells, texts, strict=False):
        if not len(rows):
            break
        candidates = column.gather(rows).cast(pl.String)
        same = candidates.str.strip_chars(" \t\ufeff").fill_null("") == text.strip(" \t")
        rows = rows[same.arg_true().to_numpy()]
    return rows
