"""What a cell means. A field's `read` is the one rule, for training, requests and files alike."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from app.model.arrays import Floats, Ints, Mask
from app.model.clocks import clock_text, read_duration, read_time
from app.model.dates import FIRST_YEAR, DateOrder, date_text, read_date
from app.model.timestamps import Timestamps
from app.model.values import (
    MISSING_WORDS,
    TRUTH_WORDS,
    band_in_floats,
    folded,
    level_key,
    number_text,
    read_number,
    shown,
    truth_values,
)

LARGEST_NUMBER = 1e100
"""Sums of squares overflow not far above this."""
FieldKind = Literal["number", "category", "code", "date", "time", "duration", "text"]
BLANK, UNSEEN = -1, -2
"""What a category reads in place of an index into its levels."""
_A_LEVEL = "text, a finite number or a boolean"
_PLAIN_NUMBER = re.compile(r"-?\d{1,40}(\.\d{1,40})?(e[+-]?\d{1,3})?", re.ASCII)

_SHORT_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?", re.ASCII)


class BadCell(Exception):
    def __init__(self, wanted: str) -> None:
        self.wanted = wanted
        """What the field takes instead, such as "a finite number"."""


class Cells(Protocol):
    """One column of a file or a request, as it came."""

    def plain_numbers(self, decimal: str) -> Floats:
        """The cells that are numbers in a usual spelling, and NaN for any other."""

    def timestamps(self) -> Timestamps | None:
        """If it has many."""

    def distinct(self, rows: Ints | None = None) -> tuple[Ints, Sequence[object]]:
        """`codes` and `cells`, where row i (of `rows`, if given) holds `cells[codes[i]]`."""


class Reading(NamedTuple):
    values: NDArray[Any]
    """Missing where a cell is bad."""
    bad_rows: Ints


@dataclass(frozen=True, kw_only=True)
class Field:
    kind: ClassVar[FieldKind]
    missing: ClassVar[float | str] = math.nan
    dtype: ClassVar[type] = np.float64

    name: str
    na_values: tuple[str, ...] = ()

    def read(self, cell: object) -> Any:
        """A value of its `dtype`. Raises BadCell."""
        raise NotImplementedError

    def written(self, value: float) -> float | str:
        """A cell that reads as this number."""
        return value

    def read_column(self, cells: Cells) -> Reading:
        return self._read_distinct(*cells.distinct())

    def wanted_for(self, cell: object) -> str:
        """What should stand in place of a bad cell."""
        try:
            self.read(cell)
        except BadCell as error:
            return error.wanted
        return ""

    @cached_property
    def _na_keys(self) -> frozenset[str]:
        return frozenset(map(level_key, self.na_values))

    def is_listed(self, text: str) -> bool:
        return bool(self.na_values) and level_key(text) in self._na_keys

    def is_missing(self, text: str) -> bool:
        return folded(text) in MISSING_WORDS or self.is_listed(text)

    def _read_distinct(self, codes: Ints, cells: Sequence[object]) -> Reading:
        values, bad = [], []
        for place, cell in enumerate(cells):
            try:
                values.append(self.read(cell))
            except BadCell:
                values.append(self.missing)
                bad.append(place)
        by_row: NDArray[Any] = np.array(values, self.dtype).take(codes)
        return Reading(by_row, np.flatnonzero(np.isin(codes, bad)) if bad else codes[:0])


def cell_text(cell: object, wanted: str) -> str:
    """A typed value as a file would spell it."""
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, int):
        return str(cell).lower()
    if isinstance(cell, float) and math.isfinite(cell):
        return number_text(cell)
    raise BadCell(wanted)


def in_doubt(numbers: Floats, largest: float | Floats, na_numbers: list[float]) -> Mask:
    """Plain numbers mean themselves, and skip `read`, except for these."""
    doubted: Mask = abs(numbers) > largest
    return doubted | np.isin(numbers, na_numbers) if na_numbers else doubted


@dataclass(frozen=True, kw_only=True)
class NumberField(Field):
    kind = "number"

    decimal: str = "."
    is_flag: bool = False
    """It holds 0 and 1, which may be spelled false and true."""
    largest: float = LARGEST_NUMBER
    """Of a number without a % sign. Low for percentages, where 12 would silently be 1200%."""
    required: Literal["above 0", "of 0 or more"] | None = None
    """For an exposure or a weight, which is never missing."""

    @cached_property
    def na_numbers(self) -> list[float]:
        numbers = (NumberField.parse(self, text) for text in self.na_values)
        return [number for number in numbers if number is not None]

    def parse(self, text: str) -> float | None:
        number = read_number(text, self.decimal)
        if number is None and self.decimal != ".":
            number = read_number(text, ".")  # 28.7 has a decimal point, whatever the column's mark
        if number is None and self.is_flag and folded(text) in TRUTH_WORDS:
            return float(TRUTH_WORDS[folded(text)])
        return number

    def read(self, cell: object) -> float:
        number = self._number(cell)
        if self.required and not (number > 0 or (number == 0 and self.required != "above 0")):
            raise BadCell(f"a number {self.required}")
        return number

    def _number(self, cell: object) -> float:
        number: float | None
        largest = self.largest
        if isinstance(cell, float) and math.isfinite(cell):
            number = cell
        else:
            number = self.parse(text := cell_text(cell, "a finite number"))
            if number is None and self.is_missing(text):  # a listed number goes by its value
                return math.nan
            if "%" in folded(text):
                largest = LARGEST_NUMBER
        if number is None:
            raise BadCell("a finite number")
        if number in self.na_numbers:
            return math.nan
        if abs(number) > LARGEST_NUMBER:
            raise BadCell(f"a number within ±{LARGEST_NUMBER:g}")
        if abs(number) > largest:
            raise BadCell(f"a percentage, such as 12% or 0.12 (within ±{largest:g})")
        return number

    def read_column(self, cells: Cells) -> Reading:
        values = cells.plain_numbers(self.decimal)
        furthest = np.maximum(-values.min(initial=0), values.max(initial=0))  # NaN, if any is
        if furthest <= self.largest and not (self.required or self.na_numbers):
            return Reading(values, np.empty(0, np.intp))
        unsure = ~(values > 0) if self.required else np.isnan(values)
        rows = np.flatnonzero(unsure | in_doubt(values, self.largest, self.na_numbers))
        if not len(rows):
            return Reading(values, rows)
        rest = self._read_distinct(*cells.distinct(rows))
        if not np.array_equal(rest.values, values[rows], equal_nan=True):
            values = values.copy()
            values[rows] = rest.values
        return Reading(values, rows[rest.bad_rows])


class JsonCommaField(NumberField):
    """A column with decimal commas as a request spells it: JSON's own mark is the point."""

    def parse(self, text: str) -> float | None:
        number = super().parse(text)
        if "." in text and read_number(text, ".") not in (None, number):
            raise BadCell("a JSON number, as this point could be a decimal or a thousands mark")
        return number


_A_DATE = {
    None: "a date such as 2024-01-31",
    "ymd": "a date such as 2024-01-31",
    "dmy": "a date such as 2024-01-31 or, day first, 31/01/2024",
    "mdy": "a date such as 2024-01-31 or, month first, 01/31/2024",
}


@dataclass(frozen=True, kw_only=True)
class DateField(Field):
    """Reads days since 1970, on the clock of its zone."""

    kind = "date"

    order: DateOrder | None = None
    serial: bool = False
    """Whether numbers such as 45292 and 20240101 are dates."""
    first_year: int = FIRST_YEAR
    """Where the century of two-digit years begins."""
    zone: str | None = "+00:00"
    """None takes every time as it is written."""

    def read(self, cell: object) -> float:
        wanted = _A_DATE[self.order]
        if self.is_missing(text := cell_text(cell, wanted)):
            return math.nan
        days = read_date(
            folded(text),
            self.order,
            numbers=self.serial,
            first_year=self.first_year,
            zone=self.zone,
        )
        if days is None:
            raise BadCell(wanted)
        return days

    def read_column(self, cells: Cells) -> Reading:
        if ":" in "".join(self.na_values) or not (timestamps := cells.timestamps()):
            return super().read_column(cells)
        values = timestamps.in_days(lambda x: self._read_distinct(np.arange(len(x)), x).values)
        rows = np.flatnonzero(np.isnan(values))
        values[rows], bad_rows = self._read_distinct(*cells.distinct(rows))
        return Reading(values, rows[bad_rows])

    def fits_another_order(self, bad_cell: object) -> bool:
        """If it does, good cells may have been misread.

        Year first isn't tried, since the slip 31/02/24 would then be a date in 2031.
        """
        orders: tuple[DateOrder, ...] = "dmy", "mdy"
        return any(not replace(self, order=order).wanted_for(bad_cell) for order in orders)

    def written(self, value: float) -> str:
        return date_text(value)


class TimeField(Field):
    """Reads a time of day as seconds since midnight."""

    kind = "time"

    def read(self, cell: object) -> float:
        wanted = "a time such as 18:30"
        if self.is_missing(text := cell_text(cell, wanted)):
            return math.nan
        if (seconds := read_time(folded(text))) is None:
            raise BadCell(wanted)
        return seconds

    def written(self, value: float) -> str:
        return clock_text(value)


@dataclass(frozen=True, kw_only=True)
class DurationField(Field):
    """Reads seconds. A plain number is that many, as Parquet and workbooks give them."""

    kind = "duration"

    starts_at_minutes: bool = False
    """Whether 12:30 is minutes and seconds."""

    @cached_property
    def _as_number(self) -> NumberField:
        return NumberField(name=self.name, na_values=self.na_values)

    def read(self, cell: object) -> float:
        if isinstance(cell, str) and not self.is_listed(cell):
            seconds = read_duration(folded(cell), self.starts_at_minutes)
            if seconds is not None:
                return seconds
        try:
            return self._as_number.read(cell)
        except BadCell:
            raise BadCell("a duration such as 1:23:45 or P1DT2H, or a number of seconds") from None

    def read_column(self, cells: Cells) -> Reading:
        values, rows = self._as_number.read_column(cells)
        if not len(rows):
            return Reading(values, rows)
        rest, values = self._read_distinct(*cells.distinct(rows)), values.copy()
        values[rows] = rest.values
        return Reading(values, rows[rest.bad_rows])

    def written(self, value: float) -> str:
        return clock_text(value)


class TextField(Field):
    """Reads a text as it is. A missing one is empty: it just has no words."""

    kind = "text"
    missing = ""
    dtype = object

    def read(self, cell: object) -> str:
        text = cell_text(cell, "text")
        return "" if self.is_listed(text) else text


@dataclass(frozen=True, kw_only=True)
class CategoryField(Field):
    """Reads an index into `levels`, BLANK or UNSEEN."""

    kind: ClassVar[FieldKind] = "category"
    missing = BLANK
    dtype = np.int32

    levels: tuple[str, ...] = ()
    decimal: str | None = None
    """Set if the levels are numbers, such as store 7. They are then spelled as numbers are."""
    like_blank: tuple[str, ...] = ()
    """The keys of words that some programs write where others leave a blank, such as R's NA."""
    numbers_by_value: bool = False
    """Whether 3.10 and 31e-1 are the level 3.1 too."""

    def key(self, cell: object) -> str:
        """Equal for the spellings of one level, and empty for a missing value."""
        text = cell_text(cell, _A_LEVEL)
        if self.decimal is not None:
            with suppress(BadCell):
                number = self._as_number.read(cell)
                return "" if math.isnan(number) else number_text(number)
        return "" if self.is_listed(text) else level_key(text)

    def read(self, cell: object) -> int:
        if not (key := self.key(cell)):
            return BLANK
        return self._by_key[key] if key in self._by_key else self._respelled(key)

    def _respelled(self, key: str) -> int:
        """The one level that some program may have turned into `key`: 02134 to 2134, t to 1."""
        if key in self.like_blank:
            return BLANK
        meaning: bool | Decimal | str | None = band_in_floats(key) or self._truth.get(key)
        if _PLAIN_NUMBER.fullmatch(key) and (
            self.numbers_by_value or key.isdigit() or key == number_text(float(key))
        ):
            meaning = Decimal(key)
        return self._by_meaning.get(meaning, UNSEEN)

    @cached_property
    def _as_number(self) -> NumberField:
        return NumberField(name=self.name, na_values=self.na_values, decimal=self.decimal or ".")

    @cached_property
    def usual_cells(self) -> dict[object, int]:
        """What `read` gives for a null, and for the levels as they are spelled or as numbers."""
        numbers = [float(level) for level in self.levels if _SHORT_NUMBER.fullmatch(level)]
        cells: list[object] = [None, *self.levels, *numbers, 0, 1]
        usual = {cell: self.read(cell) for cell in cells}
        for truth in (False, True):  # a dict takes these for 0 and 1
            if self.read(truth) != usual[truth]:
                del usual[truth]
        return usual

    @cached_property
    def level_keys(self) -> list[str]:
        return list(map(self.key, self.levels))

    @cached_property
    def are_like_blank(self) -> Mask:
        """Of the levels."""
        return np.array([key in self.like_blank for key in self.level_keys], bool)

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return {level_key(level): i for i, level in enumerate(self.levels)}

    @cached_property
    def _truth(self) -> dict[str, bool]:
        return truth_values(set(self._by_key))

    @cached_property
    def _by_meaning(self) -> dict[object, int]:
        """True and False are the same keys as the numbers 1 and 0."""
        levels: dict[object, list[int]] = defaultdict(list)
        for key, code in self._by_key.items():
            if key in self._truth:
                levels[self._truth[key]].append(code)
            elif _PLAIN_NUMBER.fullmatch(key):
                levels[Decimal(key)].append(code)
            elif band := band_in_floats(key):
                levels[band].append(code)
        return {meaning: codes[0] for meaning, codes in levels.items() if len(codes) == 1}


class CodeField(CategoryField):
    """A category whose spellings stay exactly apart."""

    kind = "code"

    def key(self, cell: object) -> str:
        text = shown(cell_text(cell, _A_LEVEL))
        return "" if text in self.na_values else text

    def _respelled(self, key: str) -> int:
        return UNSEEN

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return {level: i for i, level in enumerate(self.levels)}


FIELDS: dict[str, type[Field]] = {
    field.kind: field
    for field in (
        NumberField,
        DateField,
        TimeField,
        DurationField,
        CategoryField,
        CodeField,
        TextField,
    )
}
