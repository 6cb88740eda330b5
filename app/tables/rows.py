"""Takes out the rows that are no data, and counts them."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from app.errors import Finding, counted, finding
from app.model.arrays import Ints
from app.model.values import folded
from app.tables.layout import is_value
from app.tables.source import Batch

_TOTAL = re.compile(
    r"(((grand|sub)[- ]?)?totals?|sum|summe|gesamt(summe)?|totale|totaal|average)( \(.*\))?"
)


def only_data(
    batches: Iterator[Batch], header: list[str] | None, findings: list[Finding]
) -> Iterator[Batch]:
    dropped = {"blank_rows": 0, "repeated_header": 0}
    held = None
    for batch in batches:
        for code in dropped:
            like = [""] * batch.cells.width if code == "blank_rows" else header
            if like and len(rows := _rows_like(batch.cells, like)):
                dropped[code] += len(rows)
                keep = np.ones(len(batch.lines), bool)
                keep[rows] = False
                batch = Batch(batch.cells.filter(keep), batch.lines[keep])
        if len(batch.lines):
            if held is not None:
                yield held
            held = batch
    if held is not None and _ends_in_total(held.cells):
        message = f"Dropped 1 row of totals, on line {held.lines[-1]}."
        findings.append(finding("totals_row", message))
        held = Batch(held.cells[:-1], held.lines[:-1])
    for code, noun in (("blank_rows", "blank row"), ("repeated_header", "repeated header row")):
        if dropped[code]:
            findings.append(finding(code, f"Dropped {counted(dropped[code], noun)}."))
    if held is not None and len(held.lines):
        yield held


def _rows_like(cells: pl.DataFrame, texts: list[str]) -> Ints:
    rows = None
    for column, text in zip(cells, texts, strict=False):
        candidates = column if rows is None else column.gather(rows)
        same = candidates.str.strip_chars(" \t\ufeff").fill_null("") == text.strip(" \t")
        found = same.arg_true().to_numpy()
        rows = found if rows is None else rows[found]
        if not len(rows):
            break
    assert rows is not None
    return rows


def _ends_in_total(cells: pl.DataFrame) -> bool:
    """Whether the last row is a label such as "Total", found in no other row, and numbers."""
    last = [(i, cell) for i, cell in enumerate(cells.row(-1)) if cell and cell.strip()]
    words = [(i, cell) for i, cell in last if not is_value(cell)]
    if len(words) != 1 or words[0] != last[0] or len(last) < 2:
        return False
    position, label = words[0]
    is_total = _TOTAL.fullmatch(folded(label).rstrip(": "))
    return bool(is_total) and (cells[:, position] == label).sum() == 1
