"""Decides from all of a column's cells what it holds and how it is spelled."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from app.errors import Invalid, counted, listed, quoted
from app.model.arrays import Floats, Ints
from app.model.values import UNITS, Spelling
from app.tables.cells import LEADING_ZERO, Reading, as_text, probe, read_dates, read_numbers
from app.tables.column import Column, named_as_id
from app.tables.decimals import Mark, decimal_mark
from app.tables.layout.body import is_value
from app.tables.options import ColumnType, ReadOptions

_STRAY_SHARE = 0.05
_SHORT_YEAR = r"^\s*\d\d?[-/. ]\w+[-/. ]\d\d\b"


@dataclass
class Typed:
    column: Column
    mark: Mark = None


@dataclass
class Typer:
    options: ReadOptions
    lines: Ints
    unit: str

    @property
    def spelling(self) -> Spelling:
        options = self.options
        return Spelling(options.decimal or ".", options.date_order, False, (*options.na_values,))

    def infer(self, name: str, cells: pl.Series, declared: ColumnType | None) -> Typed:
        typed = None
        if declared == "number":
            typed = self._number(name, cells, required=True)
        elif declared == "date":
            typed = self._date(name, cells, required=True)
        elif declared is None and self._may_hold_values(cells):
            typed = self._number(name, cells, required=False)
            if typed is None and cells.dtype == pl.String:
                typed = self._date(name, cells, required=False)
        typed = typed or Typed(
            Column(name, declared or _kind_of_words(cells), self.spelling, cells)
        )
        typed.column.declared = declared is not None
        return typed

    def _may_hold_values(self, cells: pl.Series) -> bool:
        """A quick look that spares a column of words from being read cell by cell."""
        sample = probe(cells).alias("cell")
        if cells.dtype != pl.String or not sample.cast(pl.Float64, strict=False).has_nulls():
            return True
        is_missing = self.spelling.is_missing
        counts = [(cell, n) for cell, n in sample.value_counts().rows() if not is_missing(cell)]
        return 3 * sum(n for cell, n in counts if is_value(cell)) >= sum(n for _, n in counts)

    def _number(self, name: str, cells: pl.Series, required: bool) -> Typed | None:
        mark = None if self.options.decimal else decimal_mark(cells)
        spelling = replace(self.spelling, decimal=",") if mark == "," else self.spelling
        reading = read_numbers(cells, spelling)
        if not required and (not _mostly_read(reading, cells) or _is_code(name, cells, reading)):
            return None
        problem = self._stray(name, cells, reading, "number") or _mixed_units(name, cells)
        if cells.dtype == pl.String and probe(cells).str.contains("%", literal=True).any():
            spelling = replace(spelling, percent=True)
        if mark == "1,234":
            problem = problem or self.ask_decimal(name, cells, ",")
        return Typed(Column(name, "number", spelling, reading.values, problem), mark)

    def ask_decimal(self, name: str, cells: pl.Series, mark: str) -> Invalid:
        row = int(cells.str.contains(mark, literal=True).arg_true()[0])
        return Invalid(
            "ambiguous_number",
            f"In column {quoted(name)}, {quoted(cells[row])} ({self.unit} {self.lines[row]}) could "
            "have a decimal mark or a thousands mark. Set decimal to '.' or ','.",
        )

    def _date(self, name: str, cells: pl.Series, required: bool) -> Typed | None:
        numeric = as_text(probe(cells)).str.contains(r"^\s*\d+([.,]\d+)?\s*$").any()
        spelling = replace(self.spelling, serial_dates=required and bool(numeric))
        reading, problem = read_dates(cells, spelling), None
        if len(reading.unreadable) and spelling.date_order is None:
            day_first, month_first = (
                read_dates(cells, replace(spelling, date_order=order)) for order in ("dmy", "mdy")
            )
            misses = len(day_first.unreadable), len(month_first.unreadable)
            if min(misses) < len(reading.unreadable):
                if misses[0] == misses[1]:
                    row = np.argmax(np.nan_to_num(day_first.values - month_first.values) != 0)
                    problem = self._ask_order(
                        name, cells, int(row), "the day or the month", "'mdy'"
                    )
                spelling = replace(spelling, date_order="dmy" if misses[0] <= misses[1] else "mdy")
                reading = day_first if misses[0] <= misses[1] else month_first
        if not required and not _mostly_read(reading, cells):
            return None
        if as_text(probe(cells)).str.contains(_SHORT_YEAR).any():
            spelling = replace(spelling, first_year=_century_start(reading.values))
            reading = read_dates(cells, spelling)
            if not self.options.date_order and _may_start_with_year(cells):
                problem = self._ask_order(name, cells, 0, "the day or the year", "'ymd'")
        problem = self._stray(name, cells, reading, "date") or problem
        return Typed(Column(name, "date", spelling, reading.values, problem))

    def _ask_order(self, name: str, cells: pl.Series, row: int, either: str, other: str) -> Invalid:
        return Invalid(
            "ambiguous_date",
            f"In column {quoted(name)}, {quoted(cells[row])} ({self.unit} {self.lines[row]}) could "
            f"have {either} first. Set date_order to 'dmy' or {other}.",
        )

    def _stray(self, name: str, cells: pl.Series, reading: Reading, kind: str) -> Invalid | None:
        if not len(reading.unreadable):
            return None
        row, others = int(reading.unreadable[0]), len(reading.unreadable) - 1
        return Invalid(
            "stray_value",
            f"Column {quoted(name)} holds {kind}s, but {self.unit} {self.lines[row]} has "
            f"{quoted(cells[row])}"
            + (f", and {counted(others, 'more cell')} can't be read" if others else "")
            + ". Mend it, list it in na_values if it means missing, or make the column a category "
            "with column_types.",
        )


def _century_start(days: Floats) -> int:
    """Two-digit years lie as close together as they can: 35 beside 60 and 90 is 1935."""
    dates = days[~np.isnan(days)].astype("datetime64[D]")
    years = np.unique((dates.astype("datetime64[Y]").astype(int) + 1970) % 100)
    gaps = dict(zip(years.tolist(), np.diff(years, prepend=years[-1:] - 100).tolist(), strict=True))
    spans = [
        (gap, first)
        for year, gap in gaps.items()
        for first in (1900 + year, 2000 + year)
        if 1920 <= first <= 2030 and first + 100 - gap <= 2055
    ]
    gap, first = max(spans, default=(0, Spelling.first_year))
    return first - (gap - 1) // 2


def _may_start_with_year(cells: pl.Series) -> bool:
    """Whether, read day first, it would have hardly any days of the month but very many years."""
    fields = as_text(cells).str.extract_groups(r"^\s*(\d\d)[-/.]\d\d[-/.]([0-3]\d)\b").struct
    first, last = (field.drop_nulls() for field in fields.unnest())
    return first.n_unique() < 10 and last.n_unique() > 20 and "01" not in first


def _mostly_read(reading: Reading, cells: pl.Series) -> bool:
    """Whether what can't be read is a few strays among values, not a category's levels."""
    strays = len(reading.unreadable)
    read = int(np.isfinite(reading.values).sum())
    if strays == 0 or strays < _STRAY_SHARE * (strays + read):
        return True
    words = cells.gather(reading.unreadable).n_unique()
    return strays < read and len(np.unique(reading.values)) > max(12, 5 * words) and words <= 20


def _is_code(name: str, cells: pl.Series, reading: Reading) -> bool:
    """Whether digits would be lost as a number: leading zeros, or the last ones of a long id."""
    if named_as_id(name) and (np.abs(reading.values) >= 2**53).any():
        return True
    if cells.dtype != pl.String or (reading.values[:1000] % 1 > 0).any():
        return False
    if not (padded := cells.str.contains(LEADING_ZERO).sum()):
        return False
    # One 007 among many amounts of all lengths is a slip of the pen.
    lengths = cells.filter(np.isfinite(reading.values)).str.strip_chars().str.len_bytes()
    return padded > 0.01 * len(cells) or lengths.n_unique() == 1 or cells.n_unique() <= 20


def _mixed_units(name: str, cells: pl.Series) -> Invalid | None:
    if cells.dtype != pl.String or not cells[:1000].str.contains(f"[{UNITS}]").any():
        return None
    units = set(cells.filter(cells.str.contains("[1-9]")).str.extract(f"([{UNITS}])").unique())
    if len(units - {None}) < 2 and not {"%", None} <= units:
        return None
    mixed = listed(sorted(unit or "no sign" for unit in units))
    detail = f"Column {quoted(name)} mixes {mixed}. Write all of its values in one unit."
    return Invalid("mixed_units", detail)


def _kind_of_words(cells: pl.Series) -> ColumnType:
    """Free text if most values never recur, since such levels teach a model nothing."""
    if (
        len(cells) > 10_000
        and (sample := as_text(probe(cells))).n_unique() < (sample != "").sum() / 10
    ):
        return "category"
    present = as_text(cells).drop_nulls()
    present = present.filter(present.str.len_bytes() > 0)
    distinct = present.n_unique()
    all_differ = distinct == len(present) > 5
    return "text" if all_differ or distinct > max(20, len(present) / 2) else "category"
