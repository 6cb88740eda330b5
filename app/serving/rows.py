"""JSON rows to the encoder's inputs. Each value is read as its column was in training."""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import chain, compress, cycle
from operator import iadd, itemgetter
from types import GenericAlias
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple

from app.errors import Invalid, counted, listed, quoted
from app.model.arrays import Coded, Floats, Inputs
from app.model.encoder import Encoder, Feature
from app.model.names import match_names

_NUMBERS = list[float | None]
_pack = msgspec.msgpack.Encoder().encode


class RowReader:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self.names = [feature.name for feature in encoder.features]
        self._is_number = [feature.type != "category" for feature in encoder.features]
        self._categories = [(i, f) for i, f in enumerate(encoder.features) if f.type == "category"]
        self._all_plain = all(feature.type == "number" for feature in encoder.numbers)
        self._na_numbers = [(i, f.spelling.na_numbers) for i, f in enumerate(encoder.numbers)]
        self._na_numbers = [(i, numbers) for i, numbers in self._na_numbers if numbers]
        self._largest = np.array([[feature.largest for feature in encoder.numbers]])
        self._pick = itemgetter(*self.names)

    def row_type(self) -> Any:
        """A well-formed row, as a type that msgspec can decode without building a dict."""
        kinds = [float | None if f.type == "number" else Any for f in self._encoder.features]
        names = {f"f{i}": name for i, name in enumerate(self.names)}
        keyed = msgspec.defstruct("Row", zip(names, kinds, strict=True), rename=names, gc=False)
        return keyed | GenericAlias(tuple, tuple(kinds))

    def read_typed(self, rows: list[Any]) -> Inputs:
        rows = [row if type(row) is tuple else astuple(row) for row in rows]
        if self._all_plain and not self._categories:
            return Inputs(self._checked(_as_array(rows, len(self.names))), [])
        return self._inputs(reduce(iadd, rows, []), len(rows))

    def read(self, rows: Sequence[Any]) -> Inputs:
        return self._inputs(self._cells(rows), len(rows))

    def _inputs(self, cells: list[Any], rows: int) -> Inputs:
        width = len(self.names)
        categories = [_levels(cells[i::width], feature) for i, feature in self._categories]
        if categories:
            cells = list(compress(cells, cycle(self._is_number)))
        count = len(self._encoder.numbers)
        if self._all_plain and (numbers := _plain_numbers(cells)) is not None:
            return Inputs(self._checked(numbers.reshape(rows, count)), categories)
        return Inputs(self._numbers([cells[i::count] for i in range(count)], rows), categories)

    def read_columns(self, by_name: dict[str, list[Any]]) -> Inputs:
        names = spelled_as(self.names, list(by_name), "The request")
        columns = [by_name[name] for name in names]
        for name, column in zip(names, columns, strict=True):
            if len(column) != len(columns[0]):
                detail = f"Column {quoted(name)} has {counted(len(column), 'value')}, but"
                raise Invalid("invalid_row", f"{detail} {quoted(names[0])} has {len(columns[0])}.")
        categories = [_levels(columns[i], feature) for i, feature in self._categories]
        return Inputs(
            self._numbers(list(compress(columns, self._is_number)), len(columns[0])), categories
        )

    def _checked(self, numbers: Floats) -> Floats:
        for i, na_numbers in self._na_numbers:
            numbers[np.isin(numbers[:, i], na_numbers), i] = np.nan
        if np.count_nonzero(too_large := abs(numbers) > self._largest):
            row, i = np.argwhere(too_large)[0]
            feature = self._encoder.numbers[i]
            raise _bad_value(row, feature, float(numbers[row, i]), feature.range_hint)
        return numbers

    def _cells(self, rows: Sequence[Any]) -> list[Any]:
        """Every feature's value, row after row."""
        try:
            picked = map(self._pick, rows)
            return reduce(iadd, picked, []) if len(self.names) > 1 else list(picked)
        except (KeyError, TypeError):
            spellings: dict[tuple[str, ...], list[str]] = {}
            ordered = (self._ordered(i, row, spellings) for i, row in enumerate(rows))
            return list(chain.from_iterable(ordered))

    def _ordered(self, i: int, row: Any, spellings: dict[tuple[str, ...], list[str]]) -> list[Any]:
        if isinstance(row, dict):
            if (keys := tuple(row)) not in spellings:
                spellings[keys] = spelled_as(self.names, keys, f"Row {i}")
            return [row[key] for key in spellings[keys]]
        if not isinstance(row, list):
            detail = f"Row {i} is {quoted(row)}, but a row is an object or an array of values."
            raise Invalid("invalid_row", detail)
        if len(row) != len(self.names):
            raise Invalid(
                "invalid_row",
                f"Row {i} has {counted(len(row), 'value')}, but the model takes {len(self.names)}, "
                f"in this order: {listed(self.names)}.",
            )
        return row

    def _numbers(self, columns: list[list[Any]], rows: int) -> Floats:
        # Stored row by row, as on every other path, so that sums round alike.
        numbers = np.empty((rows, len(columns)))
        for i, feature in enumerate(self._encoder.numbers):
            numbers[:, i] = _number_column(columns[i], feature)
        return self._checked(numbers)


def spelled_as(names: list[str], present: Sequence[str], where: str) -> list[str]:
    """Each feature's name as `present` spells it."""
    found = match_names(names, present)
    if absent := [name for name in names if name not in found]:
        detail = f"{where} lacks {listed(absent)}, which the model needs."
        raise Invalid("missing_feature", f"{detail} Send it as null or blank if it is unknown.")
    return [found[name] for name in names]


def _plain_numbers(cells: list[Any]) -> Floats | None:
    try:
        floats = msgspec.convert(cells, _NUMBERS)
    except msgspec.ValidationError:
        return None
    return _as_array([floats], len(floats)).ravel()


def _as_array(rows: Sequence[Sequence[float | None]], width: int) -> Floats:
    """MessagePack writes a float as a tag and 8 bytes, many times faster than numpy converts it."""
    if len(rows) * width > 64:
        row_size = _header_size(width) + 9 * width
        if len(packed := _pack(rows)) == _header_size(len(rows)) + len(rows) * row_size:  # no null
            start = _header_size(len(rows)) + _header_size(width) + 1
            return np.ndarray((len(rows), width), ">f8", packed, start, (row_size, 9)).astype(float)
    return np.array(rows, np.float64).reshape(len(rows), width)


def _header_size(items: int) -> int:
    return 1 if items < 16 else 3 if items < 2**16 else 5


def _number_column(cells: list[Any], feature: Feature) -> Floats:
    if feature.type == "number" and (numbers := _plain_numbers(cells)) is not None:
        return numbers
    spelling = feature.spelling
    read = spelling.date if feature.type == "date" else spelling.number
    values = []
    for row, cell in enumerate(cells):
        if feature.type == "number" and type(cell) is float:
            value: float | None = cell
        else:
            text = _text(cell)
            value = None if text is None else read(text)
        if value is None:
            wanted = "a date such as 2024-01-31" if feature.type == "date" else "a finite number"
            raise _bad_value(row, feature, cell, wanted)
        values.append(value)
    return np.array(values, np.float64)


def _levels(cells: list[Any], feature: Feature) -> Coded:
    texts = [cell if type(cell) is str else _text(cell) for cell in cells]
    places: dict[Any, int] = {}
    codes = [places.setdefault(text, len(places)) for text in texts]
    if None in places:
        row = texts.index(None)
        raise _bad_value(row, feature, cells[row], "text, a finite number or a boolean")
    return Coded(np.array(codes, np.intp), list(places))


def _text(cell: Any) -> str | None:
    if cell is None:
        return ""
    if isinstance(cell, float) and not math.isfinite(cell):
        return None
    return str(cell) if isinstance(cell, str | int | float) else None


def _bad_value(row: int, feature: Feature, cell: Any, wanted: str) -> Invalid:
    return Invalid(
        "invalid_value",
        f"Row {row}, column {quoted(feature.name)}, has {quoted(cell)}. "
        f"Send {wanted}, or null for a missing value.",
    )
