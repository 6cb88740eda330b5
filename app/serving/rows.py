"""JSON rows to a model's inputs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import lru_cache
from operator import itemgetter
from types import GenericAlias
from typing import Any, NamedTuple, TypeGuard

import msgspec
import numpy as np
from msgspec.structs import astuple

from app.errors import Invalid, counted, listed, quoted
from app.model.arrays import Floats, Inputs, Ints
from app.model.fields import LARGEST_NUMBER, BadCell, Field, JsonCommaField, NumberField, in_doubt
from app.model.names import spelled_as
from app.model.signature import Signature

_COLUMNS_OF_NUMBERS = list[list[float | None]]
_pack = msgspec.msgpack.Encoder().encode


class RowReader:
    def __init__(self, signature: Signature) -> None:
        self._signature = signature = signature.respelled(as_in_json)
        self.names = signature.names
        self._pick = itemgetter(*self.names)
        place = {name: i for i, name in enumerate(self.names)}
        self._numbers = [(place[field.name], field) for field in signature.numbers]
        self._categories = [(place[field.name], field) for field in signature.categories]
        self._texts = [(place[field.name], field) for field in signature.texts]
        plain = list(filter(_takes_plain_numbers, signature.numbers))
        self._is_all_numbers = len(plain) == len(self.names)
        self._na_numbers = list({number for field in plain for number in field.na_numbers})
        largest = {field.name: field.largest for field in plain}
        self._largest = np.array([[largest.get(x.name, LARGEST_NUMBER) for x in signature.numbers]])

    def read(self, rows: Sequence[Any]) -> Inputs:
        """Objects, matched by column name, or arrays in the order of the features."""
        try:
            cells = list(map(self._pick, rows))
        except (KeyError, TypeError):
            spellings: dict[tuple[str, ...], list[str]] = {}
            return self._read_rows([self._ordered(i, row, spellings) for i, row in enumerate(rows)])
        return self._read_rows(cells) if len(self.names) > 1 else self._read([cells])

    def read_columns(self, by_name: dict[str, list[Any]]) -> Inputs:
        names = spelled_as(self.names, list(by_name), "The request")
        columns = [by_name[name] for name in names]
        for name, column in zip(names, columns, strict=True):
            if len(column) != len(columns[0]):
                detail = f"Column {quoted(name)} has {counted(len(column), 'value')}, but"
                raise Invalid("invalid_row", f"{detail} {quoted(names[0])} has {len(columns[0])}.")
        return self._read(columns)

    def row_type(self) -> Any:
        """A well-formed row, as a type that msgspec can decode without building a dict."""
        features = self._signature.features
        kinds = [float | None if isinstance(field, NumberField) else Any for field in features]
        names = {f"f{i}": name for i, name in enumerate(self.names)}
        keyed = msgspec.defstruct("Row", zip(names, kinds, strict=True), rename=names, gc=False)
        return keyed | GenericAlias(tuple, tuple(kinds))

    def read_typed(self, rows: list[Any]) -> Inputs:
        """Rows of `row_type`."""
        rows = [row if type(row) is tuple else astuple(row) for row in rows]
        if self._is_all_numbers:
            numbers = _as_array(rows, len(self.names))
            if not np.count_nonzero(in_doubt(numbers, self._largest, self._na_numbers)):
                return Inputs(numbers, np.empty((len(rows), 0), np.int32))
        return self._read_rows(rows)

    def _read_rows(self, rows: Sequence[Sequence[Any]]) -> Inputs:
        return self._read(list(zip(*rows, strict=True)) if rows else [()] * len(self.names))

    def _read(self, columns: Sequence[Sequence[Any]]) -> Inputs:
        try:
            inputs = self._read_plain(columns)
            if not np.count_nonzero(in_doubt(inputs.numbers, self._largest, self._na_numbers)):
                return inputs
        except (BadCell, TypeError, msgspec.ValidationError):
            pass
        cells = dict(zip(self.names, map(_JsonCells, columns), strict=True))
        inputs, faults = self._signature.read(cells, len(columns[0]))
        for field, rows in faults:
            cell = cells[field.name].cells[rows[0]]
            or_null = "" if field.wanted_for(None) else ", or null for a missing value"
            raise Invalid(
                "invalid_value",
                f"Row {rows[0]}, column {quoted(field.name)}, has {quoted(cell)}. "
                f"Send {field.wanted_for(cell)}{or_null}.",
            )
        # Stored row by row, as on every other path, so that sums round alike.
        return inputs._replace(numbers=np.ascontiguousarray(inputs.numbers))

    def _read_plain(self, columns: Sequence[Sequence[Any]]) -> Inputs:
        """What the signature would read, in far fewer steps, if all numbers came as numbers."""
        rows = len(columns[0])
        numbers = [
            columns[i] if _takes_plain_numbers(field) else _read_all(field.read, columns[i])
            for i, field in self._numbers
        ]
        floats = _as_array(msgspec.convert(numbers, _COLUMNS_OF_NUMBERS), rows)
        levels = [_read_all(field.read, columns[i]) for i, field in self._categories]
        inputs = Inputs(floats.T.copy(), np.array(levels, np.int32).reshape(len(levels), rows).T)
        if not self._texts:
            return inputs
        texts = [list(map(field.read, columns[i])) for i, field in self._texts]
        return inputs._replace(texts=np.array(texts, object).T)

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


class _JsonCells(NamedTuple):
    cells: Sequence[Any]

    def plain_numbers(self, decimal: str) -> Floats:
        return np.array([cell if type(cell) is float else math.nan for cell in self.cells], float)

    def distinct(self, rows: Ints | None = None) -> tuple[Ints, Sequence[object]]:
        cells = self.cells if rows is None else [self.cells[row] for row in rows.tolist()]
        keys = list(map(repr, cells))  # 1, 1.0 and true are equal, and a list has no hash
        by_key = dict(zip(keys, cells, strict=True))
        codes = {key: code for code, key in enumerate(by_key)}
        return np.array([codes[key] for key in keys], np.intp), list(by_key.values())


def _takes_plain_numbers(field: Field) -> TypeGuard[NumberField]:
    return isinstance(field, NumberField) and not field.required


def as_in_json(field: Field) -> Field:
    has_commas = isinstance(field, NumberField) and field.decimal == ","
    return JsonCommaField(**asdict(field)) if has_commas else field


def _read_all(read: Callable[[object], float], cells: Sequence[Any]) -> list[float]:
    return list(map(lru_cache(maxsize=None, typed=True)(read) if len(cells) > 20 else read, cells))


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
