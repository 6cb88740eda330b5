"""Decides from all of a column's cells what it holds, and so which field reads it."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from app.errors import Invalid, counted, finding, listed, quoted
from app.model.arrays import Floats, fractions
from app.model.dates import MONTHS, DateOrder
from app.model.fields import (
    LARGEST_NUMBER,
    CategoryField,
    CodeField,
    DateField,
    DurationField,
    Field,
    NumberField,
    TimeField,
)
from app.model.values import EXACT, UNITS, level_key, truth_values
from app.tables.columns import calendars
from app.tables.columns.at_once import cast_plain
from app.tables.columns.cells import NumberCells, TextCells
from app.tables.columns.column import Column
from app.tables.columns.decimals import PATTERNS, Form, find_forms, settle_decimals
from app.tables.columns.names import named_as_code, named_as_id, named_as_key
from app.tables.columns.prose import is_recurring_prose
from app.tables.columns.sentinels import find_sentinel
from app.tables.columns.strays import is_mostly_read, is_ruled_out
from app.tables.options import ColumnType, ReadOptions
from app.tables.places import Places
from app.threads import parallel_map

LEADING_ZERO = r"^\s*0\d+\s*$"
# Every number or date matches its sieve. They spare a column of words from being read cell by cell.
_NUMBER_SIEVE = r"(?i)^\W*(\d(\d|[^\w:/])*(e\W?\d+)?|inf(inity)?)\W*$"
_MONTH = "|".join(month[:3] for month in MONTHS)
_DATE_SIEVE = rf"(?i)^\W*(\d{{1,4}}[-/.．／－]\d|(\w+\W+)?(\d+\w*\W*)?({_MONTH})\w*\W*\d)"
_CLOCK_SIEVE = r"(?i)^\W*(\d+[:：]\d\d|\d\d\.\d\d\.\d\d|[\d.]+\s*([ap]\.? ?m|day)|pt?\d)"
_ANY_NUMBER: list[Field] = [NumberField(name="", decimal=mark, is_flag=True) for mark in ".,"]
_ANY_DATE: list[Field] = [DateField(name="", order=x, zone=None) for x in get_args(DateOrder)]
_ANY_CLOCK: list[Field] = [
    TimeField(name=""),
    *(DurationField(name="", starts_at_minutes=x) for x in (False, True)),
]
_MOST_LEVELS_BESIDE_WORDS = 20
_COMMONEST = 100


@dataclass(frozen=True)
class Inference:
    options: ReadOptions
    delimiter: str | None
    places: Places

    def columns(
        self,
        cells: dict[str, NumberCells | TextCells],
        declared: dict[str, ColumnType],
        never_numbers: frozenset[str],
    ) -> dict[str, Column]:
        forms = {
            name: _decimal_forms(own)
            for name, own in cells.items()
            if name not in never_numbers and (name in declared or self._may_be_numbers(own))
        }
        # Only number columns have a say in the decimal mark, and each is first read by its own.
        numbers: dict[str, Column] = {}
        for name in forms:
            decimal = self.options.decimal or ("," if "," in forms[name] else ".")
            column = self._number(name, cells[name], decimal)
            if name in declared or (is_mostly_read(column) and not _is_code(column)):
                numbers[name] = column
        if not self.options.decimal:
            marks = settle_decimals({name: forms[name] for name in numbers}, self.delimiter, {})
            numbers = {name: self._with_mark(numbers[name], marks[name]) for name in numbers}
        columns = {}
        for name, own in cells.items():
            if name not in numbers:
                columns[name] = self._not_numbers(name, own, declared.get(name))
            elif name not in declared and named_as_code(name) and _is_whole(numbers[name]):
                columns[name] = _as_category(numbers[name])
            else:
                columns[name] = numbers[name]
            columns[name].is_declared = name in declared
        in_numbers = len(self.places) * len(numbers)
        parallel_map(self._check_for_sentinel, list(columns.values()), in_numbers)
        return columns

    def _check_for_sentinel(self, column: Column) -> None:
        """`na_values` answers the question. An empty list says that every value is real."""
        is_answered = "na_values" in self.options.model_fields_set
        if column.type != "number" or column.problem or named_as_key(column.name):
            return
        if (is_answered and not self._na_values) or not (sentinel := find_sentinel(column.values)):
            return
        message = sentinel.described(column.name)
        if sentinel.is_clear and not is_answered:
            column.problem = Invalid("sentinel_value", message)
        else:
            column.caveat = finding("sentinel_value", message, [column.name])

    @property
    def _na_values(self) -> tuple[str, ...]:
        return tuple(self.options.na_values)

    def _may_be_numbers(self, cells: NumberCells | TextCells) -> bool:
        if isinstance(cells, NumberCells):
            return True
        keys = set(map(level_key, cells.texts)) if len(cells.texts) < 100 else set()
        if (keys & truth_values(keys).keys()) - {"0", "1"}:  # yes and no, in words
            return False
        return self._may_be(cells, _NUMBER_SIEVE, _ANY_NUMBER)

    def _may_be(self, cells: TextCells, sieve: str, fields: list[Field]) -> bool:
        if not self._is_half(cells, sieve):
            return False
        return not is_ruled_out([replace(x, na_values=self._na_values) for x in fields], cells)

    def _is_half(self, cells: TextCells, sieve: str) -> bool:
        """Whether the cells that pass the sieve are at least half of those that aren't missing."""
        is_missing = Field(name="", na_values=self._na_values).is_missing
        if not (passed := cells.sieved(sieve)).any():
            return len(passed) <= _COMMONEST and all(map(is_missing, cells.texts.to_list()))
        others = np.flatnonzero(~passed)
        commonest = others[np.argsort(-cells.counts[others], kind="stable")[:_COMMONEST]]
        gaps = commonest[[is_missing(text) for text in cells.texts.gather(commonest).to_list()]]
        words = cells.counts[others].sum() - cells.counts[gaps].sum()
        return bool(cells.counts[passed].sum() >= words)

    def _number(self, name: str, cells: NumberCells | TextCells, decimal: str) -> Column:
        field = NumberField(name=name, na_values=self._na_values, decimal=decimal)
        column = Column(field, cells)
        if _is_zero_and_one(column.values):
            column = Column(replace(field, is_flag=True), cells)
        if isinstance(cells, TextCells) and cells.count("[%％]"):
            largest = max(5 * float(np.nanmax(abs(column.values), initial=0)), 1)
            column = Column(replace(field, largest=largest), cells)
        column.problem = self._stray(column) or _mixed_units(column)
        return column

    def _with_mark(self, column: Column, mark: str | None) -> Column:
        assert isinstance(column.field, NumberField)
        if mark is None:
            assert isinstance(column.cells, TextCells)
            place = self._place(column, column.cells.first_row(r"[.,]\d"))
            detail = f"{place} could have a decimal mark or a thousands mark."
            question = Invalid("ambiguous_number", f"{detail} Set decimal to '.' or ','.")
            column.problem = column.problem or question
        elif mark != column.field.decimal:
            column = self._number(column.name, column.cells, mark)
        return column

    def _not_numbers(
        self, name: str, cells: NumberCells | TextCells, declared: ColumnType | None
    ) -> Column:
        assert isinstance(cells, TextCells)  # other cells are always taken for numbers
        if declared == "date" or (declared is None and self._may_be(cells, _DATE_SIEVE, _ANY_DATE)):
            column = self._date(name, cells, is_declared=bool(declared))
            if declared or is_mostly_read(column):
                return column
        if declared in ("time", "duration") or (
            not declared and self._may_be(cells, _CLOCK_SIEVE, _ANY_CLOCK)
        ):
            column = self._clock(name, cells, declared)
            # As levels, "30 days" and "60 days" may stand beside "at once".
            has_levels = column.problem and len(cells.texts) <= _MOST_LEVELS_BESIDE_WORDS
            if declared or (is_mostly_read(column) and not has_levels):
                return column
        kind = CodeField if declared == "code" else CategoryField
        column = Column(kind(name=name, na_values=self._na_values), cells)
        if declared == "text":
            return replace(column, is_free_text=True)
        return column.with_levels() if declared else _as_category(column)

    def _date(self, name: str, cells: TextCells, is_declared: bool) -> Column:
        orders = calendars.count_orders(cells)
        order = self.options.date_order or calendars.settle_order(orders)
        field = DateField(
            name=name,
            na_values=self._na_values,
            order=order or ("dmy" if orders["any"] else None),
            serial=is_declared and cells.count(r"^\s*\d+([.,]\d+)?\s*$") > 0,
        )
        field = replace(field, zone=calendars.find_zone(cells, field))
        column, question = Column(field, cells), None
        if orders["any"] and not order:
            question = self._ask_order(column, "the day or the month", "mdy")
        if cells.count(calendars.SHORT_YEAR):
            first_year = calendars.century_start(column.values)
            column = Column(replace(field, first_year=first_year), cells)
            if not self.options.date_order and calendars.may_start_with_year(cells):
                question = self._ask_order(column, "the day or the year", "ymd")
        column.problem = self._stray(column) or question
        if column.problem and column.has_other_date_order:
            hint = f"Its dates are read as '{field.order}'. If that is wrong, set date_order."
            column.problem = Invalid(column.problem.code, f"{column.problem.detail} {hint}")
        return column

    def _clock(self, name: str, cells: TextCells, declared: ColumnType | None) -> Column:
        """A time of day, unless a duration reads more cells, or they are like 1:23:45."""
        time = Column(TimeField(name=name, na_values=self._na_values), cells)
        # Among hours, minutes and seconds, or beside 3:07.5, 59:30 is minutes and seconds.
        starts_at_minutes = cells.count(r"^\W*\d+:\d\d(:\d\d|[.,]\d)") > 0
        field = DurationField(
            name=name, na_values=self._na_values, starts_at_minutes=starts_at_minutes
        )
        duration = Column(field, cells)
        more_read = len(time.reading.bad_rows) - len(duration.reading.bad_rows)
        is_duration = more_read > 0 or (more_read == 0 and cells.count(r"^\s*\d:\d\d:") > 0)
        column = duration if (declared == "duration" if declared else is_duration) else time
        column.problem = self._stray(column)
        return column

    def _ask_order(self, column: Column, either: str, other: str) -> Invalid:
        assert isinstance(column.cells, TextCells)
        place = self._place(column, column.cells.first_row(calendars.NEEDS_ORDER))
        detail = f"{place} could have {either} first. Set date_order to 'dmy' or '{other}'."
        return Invalid("ambiguous_date", detail)

    def _place(self, column: Column, row: int) -> str:
        cell = quoted(column.cells[row])
        return f"In column {quoted(column.name)}, {cell} ({self.places.of(row)})"

    def _stray(self, column: Column) -> Invalid | None:
        if not len(bad_rows := column.reading.bad_rows):
            return None
        row, others = int(bad_rows[0]), len(bad_rows) - 1
        cell = column.cells[row]
        if f"{LARGEST_NUMBER:g}" in (wanted := column.field.wanted_for(cell)):
            detail = f"{self._place(column, row)} should be {wanted}."
            return Invalid("value_too_large", f"{detail} Rescale it, or list it in na_values.")
        more = f", and {counted(others, 'more cell')} can't be read" if others else ""
        return Invalid(
            "stray_value",
            f"Column {quoted(column.name)} holds {column.type}s, but {self.places.of(row)} "
            f"has {quoted(cell)}{more}. Mend it, list it in na_values if it means missing, or make "
            "the column a category with column_types.",
        )


def _decimal_forms(cells: NumberCells | TextCells) -> set[Form]:
    """Of two marks that a column proves, only that of more cells counts."""
    if isinstance(cells, NumberCells):
        return {"."} if cells.has_points else set()
    forms = find_forms(cells.texts)
    if {".", ","} <= forms:
        forms.remove("." if cells.count(PATTERNS[","]) > cells.count(PATTERNS["."]) else ",")
    return forms


def _is_zero_and_one(values: Floats) -> bool:
    if (abs(values[:100]) > 1).any():  # which settles most columns at once
        return False
    zeros, ones = np.count_nonzero(values == 0), np.count_nonzero(values == 1)
    return bool(zeros and ones and zeros + ones == np.count_nonzero(~np.isnan(values)))


def _is_whole(column: Column) -> bool:
    return not fractions(column.values).any()


def _is_code(column: Column) -> bool:
    """Whether a number would lose its spelling: leading zeros, or a long code's last digits."""
    if not isinstance(cells := column.cells, TextCells) or not _is_whole(column):
        return False
    if named_as_code(column.name) and len(column.reading.bad_rows):
        return True
    if (abs(column.values) >= EXACT).any() and cells.count(r"^\s*-?\d{16,}\s*$"):
        return named_as_id(column.name) or not hardly_recur(cells)
    if not (padded := cells.count(LEADING_ZERO)):
        return False
    # One 007 among many amounts of all lengths is a slip of the pen.
    numbers = cells.texts.filter(np.isfinite(cast_plain(cells.texts)))
    is_one_length = numbers.str.strip_chars().str.len_bytes().n_unique() == 1
    return padded > 0.01 * len(cells) or is_one_length or len(cells.texts) <= 20


def _mixed_units(column: Column) -> Invalid | None:
    if not isinstance(cells := column.cells, TextCells) or not cells.count(f"[{UNITS}]"):
        return None
    amounts = cells.texts.filter(cells.texts.str.contains("[1-9]"))
    amounts = amounts.filter(~amounts.str.strip_chars().is_in(column.field.na_values))
    units = set(amounts.str.extract(f"([{UNITS}])").unique())
    if len(units - {None}) < 2 and not {"%", None} <= units:
        return None
    mixed = listed(sorted(unit or "no sign" for unit in units))
    detail = f"Column {quoted(column.name)} mixes {mixed}. Write all of its values in one unit."
    return Invalid("mixed_units", detail)


def hardly_recur(cells: NumberCells | TextCells) -> bool:
    """As in free text, whose values would teach a model nothing as levels."""
    if isinstance(cells, TextCells):
        counts = cells.counts[(cells.texts != "").to_numpy()]
    else:
        counts = np.unique_counts(cells.values[~np.isnan(cells.values)]).counts
    distinct, rows = len(counts), int(counts.sum())
    return distinct == rows > 5 or distinct > max(20, rows / 2)


def _as_category(column: Column) -> Column:
    if hardly_recur(column.cells) or is_recurring_prose(column):
        return replace(column.with_levels() if column.is_numeric else column, is_free_text=True)
    return column.with_levels()
