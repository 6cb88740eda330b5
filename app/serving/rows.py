"""JSON rows to a model's inputs."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cache, cached_property, lru_cache
from itertools import chain, cycle
from operator import getitem, itemgetter
from types import GenericAlias
from typing import Annotated, Any, Literal, NamedTuple, TypeGuard

import msgspec
import numpy as np
from msgspec.structs import astuple

from app.errors import Invalid, counted, listed, quoted
from app.model.arrays import Floats, Inputs, Ints, Truth
from app.model.fields import (
    LARGEST_NUMBER,
    BadCell,
    CategoryField,
    Field,
    JsonCommaField,
    NumberField,
    in_doubt,
)
from app.model.names import spelled_as
from app.model.signature import Signature
from app.serving.cost import Costly

Cell = str | int | float | bool | None
Rows = Sequence[Sequence[Any]]
_ROWS_FOR_A_CELL = 8
"""The quickest way takes about as long over these as reading one cell does."""
_NUMBERS = list[float | None]
_TAGGED, _FLOAT_TAG = np.dtype([("tag", "u1"), ("value", ">f8")]), 0xCB
_pack = msgspec.msgpack.Encoder().encode


class RowReader:
    """It tries the quickest way first: by row, then by column, then through the signature."""

    def __init__(self, signature: Signature, most_cells: float = math.inf) -> None:
        """It raises Costly in place of reading more than `most_cells` one by one."""
        self._most_cells = most_cells
        self._signature = signature = signature.respelled(as_in_json)
        self.names = signature.names
        place = {name: i for i, name in enumerate(self.names)}
        self._pick_numbers, self._pick_levels, self._pick_texts = (
            _picker([place[field.name] for field in fields])
            for fields in (signature.numbers, signature.categories, signature.texts)
        )
        self._spelled = [(i, x) for i, x in enumerate(signature.numbers) if not _is_plain(x)]
        plain = list(filter(_is_plain, signature.numbers))
        self._is_all_plain = len(plain) == len(self.names)
        self._na_numbers = list({number for field in plain for number in field.na_numbers})
        largest = {field.name: field.largest for field in plain}
        self._largest = np.array([[largest.get(x.name, LARGEST_NUMBER) for x in signature.numbers]])
        self._usual_cells = [field.usual_cells for field in signature.categories]
        self._decoder = cache(self._new_decoder)

    def afford(self, cells: float = 0, rows: int = 0) -> None:
        if cells + rows / _ROWS_FOR_A_CELL > self._most_cells:
            raise Costly

    def read(self, rows: Sequence[Any]) -> Inputs:
        """Objects, matched by column name, or arrays in the order of the features."""
        self.afford(rows=len(rows))
        try:
            return self.read_typed(msgspec.convert([rows], self._typed_rows).rows)
        except msgspec.ValidationError:
            spellings: dict[tuple[str, ...], list[str]] = {}
            return self._read_rows([self._ordered(i, row, spellings) for i, row in enumerate(rows)])

    def read_columns(self, by_name: dict[str, Any]) -> Inputs:
        names = spelled_as(self.names, list(by_name), "The request")
        columns = [by_name[name] for name in names]
        for name, column in zip(names, columns, strict=True):
            if len(column) != len(columns[0]):
                detail = f"Column {quoted(name)} has {counted(len(column), 'value')}, but"
                raise Invalid("invalid_row", f"{detail} {quoted(names[0])} has {len(columns[0])}.")
        return self._read(columns)

    def read_matrix(self, matrix: Truth) -> Inputs:
        """[row, feature]"""
        are_numbers = self._is_all_plain and matrix.dtype != bool
        if are_numbers and self._is_sure(numbers := matrix.astype(float, copy=False)):
            return Inputs(numbers, np.empty((len(numbers), 0), np.int32))
        return self._read(matrix.T.tolist())

    def decode(self, body: bytes, body_with: Callable[[Any], type]) -> Any:
        """As the type `body_with(rows)`, whose rows are for `read_typed`. Raises ValueError."""
        try:
            return self._decoder(body_with, True)(body)
        except msgspec.ValidationError:
            return self._decoder(body_with, False)(body)

    def _new_decoder(self, body_with: Callable[[Any], type], only_levels: bool) -> Any:
        return msgspec.json.Decoder(body_with(self._rows_type(only_levels))).decode

    def _rows_type(self, only_levels: bool) -> Any:
        """Well-formed rows, which msgspec can decode without building a dict.

        With `only_levels` it makes no new texts either, and the known ones are quicker to look up.
        """
        kinds = [_cell_type(field, only_levels) for field in self._signature.features]
        names = {f"f{i}": name for i, name in enumerate(self.names)}
        row: Any = GenericAlias(tuple, tuple(kinds))
        with suppress(ValueError):  # it takes no name that JSON has to escape
            row |= msgspec.defstruct("Row", zip(names, kinds, strict=True), rename=names, gc=False)
        return GenericAlias(list, row)

    @cached_property
    def _typed_rows(self) -> Any:
        """msgspec studies a struct once, and any other type at each call."""
        return msgspec.defstruct("Rows", [("rows", self._rows_type(False))], array_like=True)

    def read_typed(self, rows: list[Any]) -> Inputs:
        self.afford(len(rows) * len(self._spelled), len(rows))
        rows = [row if type(row) is tuple else astuple(row) for row in rows]
        try:
            numbers = _as_array(self._numbers_in(rows), len(self._signature.numbers))
            if not (self._signature.texts or (self._na_numbers and not self._is_sure(numbers))):
                return Inputs(numbers, self._levels_in(rows))
        except (BadCell, KeyError):
            pass
        return self._read_rows(rows)

    def _numbers_in(self, rows: Rows) -> Rows:
        if self._is_all_plain:
            return rows
        if not self._spelled:
            return list(map(self._pick_numbers, rows))
        numbers = [list(self._pick_numbers(row)) for row in rows]
        for place, field in self._spelled:
            read = _remembering(field, len(rows))
            for row in numbers:
                row[place] = float(read(row[place]))
        return numbers

    def _levels_in(self, rows: Rows) -> Ints:
        """Raises KeyError for a cell that isn't a usual one."""
        if not (usual := self._usual_cells):
            return np.empty((len(rows), 0), np.int32)
        codes = map(getitem, cycle(usual), chain.from_iterable(map(self._pick_levels, rows)))
        return np.fromiter(codes, np.int32, len(rows) * len(usual)).reshape(-1, len(usual))

    def _is_sure(self, numbers: Floats) -> bool:
        return not np.count_nonzero(in_doubt(numbers, self._largest, self._na_numbers))

    def _read_rows(self, rows: Rows) -> Inputs:
        return self._read(list(zip(*rows, strict=True)) if rows else [()] * len(self.names))

    def _read(self, columns: Rows) -> Inputs:
        with suppress(BadCell, TypeError):
            if self._is_sure((inputs := self._read_by_column(columns)).numbers):
                return inputs
        self.afford(len(columns) * len(columns[0]))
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

    def _read_by_column(self, columns: Rows) -> Inputs:
        rows, fields = len(columns[0]), self._signature.features
        self.afford(rows=rows)
        if self._is_all_plain and rows and all(type(cells[0]) is float for cells in columns):
            with suppress(OverflowError):  # of a very long whole number
                if (floats := _if_all_floats(columns, rows)) is not None:
                    return Inputs(floats.T.astype(float, order="C"), np.empty((rows, 0), np.int32))
        at_once = list(map(_read_at_once, fields, columns))
        self.afford(rows * at_once.count(None))
        read = [
            _read_each(field, cells) if values is None else values
            for field, cells, values in zip(fields, columns, at_once, strict=True)
        ]
        numbers, levels, texts = (
            self._pick_numbers(read),
            self._pick_levels(read),
            self._pick_texts(read),
        )
        return Inputs(
            _as_array(numbers, rows).T.copy(),
            np.array(levels, np.int32).reshape(len(levels), rows).T,
            np.array(texts, object).reshape(len(texts), rows).T,
        )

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

    def timestamps(self) -> None:
        return None

    def distinct(self, rows: Ints | None = None) -> tuple[Ints, Sequence[object]]:
        cells = self.cells if rows is None else [self.cells[row] for row in rows.tolist()]
        keys = list(map(repr, cells))  # 1, 1.0 and true are equal, and a list has no hash
        by_key = dict(zip(keys, cells, strict=True))
        codes = {key: code for code, key in enumerate(by_key)}
        return np.array([codes[key] for key in keys], np.intp), list(by_key.values())


def _is_plain(field: Field) -> TypeGuard[NumberField]:
    """Whether a number in it means itself."""
    return isinstance(field, NumberField) and not field.required


def _cell_type(field: Field, only_levels: bool) -> Any:
    if only_levels and isinstance(field, CategoryField) and field.levels:
        return Literal[field.levels] | int | float | bool | None
    if not _is_plain(field):
        return Cell
    return Annotated[float, msgspec.Meta(ge=-field.largest, le=field.largest)] | None


def _picker(places: list[int]) -> Callable[[Sequence[Any]], Sequence[Any]]:
    """`itemgetter` gives one item bare, and takes no fewer."""
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


def as_in_json(field: Field) -> Field:
    has_commas = isinstance(field, NumberField) and field.decimal == ","
    return JsonCommaField(**asdict(field)) if has_commas else field


def _remembering(field: Field, rows: int) -> Callable[[Any], Any]:
    return lru_cache(maxsize=None, typed=True)(field.read) if rows > 20 else field.read


def _read_at_once(field: Field, cells: Sequence[Any]) -> Sequence[Any] | None:
    """Plain numbers, or a category's usual cells."""
    with suppress(msgspec.ValidationError, KeyError):
        if _is_plain(field):
            return msgspec.convert(cells, _NUMBERS)
        if isinstance(field, CategoryField):
            return list(map(field.usual_cells.__getitem__, cells))
    return None


def _read_each(field: Field, cells: Sequence[Any]) -> list[Any]:
    values = map(_remembering(field, len(cells)), cells)
    return list(map(float, values) if field.dtype is np.float64 else values)


def _as_array(rows: Sequence[Sequence[float | None]], width: int) -> Floats:
    if len(rows) * width > 64 and (floats := _if_all_floats(rows, width)) is not None:
        return floats.astype(float)
    return np.array(rows, float).reshape(len(rows), width)


def _if_all_floats(rows: Rows, width: int) -> Floats | None:
    """MessagePack writes a float as a tag and 8 bytes, many times faster than numpy converts it."""
    row_size = _header_size(width) + 9 * width
    if len(packed := _pack(rows)) != _header_size(len(rows)) + len(rows) * row_size:
        return None
    start = _header_size(len(rows)) + _header_size(width)
    cells = np.ndarray((len(rows), width), _TAGGED, packed, start, (row_size, 9))
    return cells["value"] if (cells["tag"] == _FLOAT_TAG).all() else None


def _header_size(items: int) -> int:
    return 1 if items < 16 else 3 if items < 2**16 else 5
