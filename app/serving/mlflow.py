"""MLflow's scoring format."""

from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
from pydantic import ConfigDict

from app.errors import Invalid, counted, listed
from app.inputs import NotFinite, Options, Threshold, parse_options
from app.model.arrays import Inputs
from app.serving.codec import JsonReply
from app.serving.predictor import Predictor, Question
from app.serving.rows import Cell, RowReader

_SLOW_BYTES_FOR_A_CELL = 16
"""The general parser takes about as long over these as reading a cell does."""
_LAYOUTS = ("dataframe_split", "dataframe_records", "instances", "inputs")


class SplitFrame(Options):
    data: list[list[Any]]
    columns: list[str] | None = None
    index: Any = None


class InvocationParams(Options):
    threshold: Threshold | None = None


class Invocation(Options):
    """Exactly one of the first four. NaN is a missing value, as pandas means it."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"dataframe_records": [{"age": 31}]}]}
    )
    dataframe_split: SplitFrame | None = None
    dataframe_records: list[Any] | None = None
    instances: list[Any] | None = None
    inputs: list[Any] | dict[str, Any] | None = None
    params: InvocationParams = InvocationParams()


class _Split(msgspec.Struct, forbid_unknown_fields=True):
    data: list[list[Cell]]
    columns: list[str] | None = None
    index: msgspec.Raw = msgspec.Raw()


class _Params(msgspec.Struct, forbid_unknown_fields=True):
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)]


def _invocation_with(rows: Any) -> type:
    """Invocation's quick twin. What it refuses goes to the other."""
    kinds = _Split, rows, rows, rows | dict[str, list[Cell]]
    fields = [(name, kind | None, None) for name, kind in zip(_LAYOUTS, kinds, strict=True)]
    params = "params", _Params | None, None
    return msgspec.defstruct("Invocation", [*fields, params], forbid_unknown_fields=True)


class MlflowJson(JsonReply[bytes]):
    def decode(self, predictor: Predictor, body: bytes) -> Question:
        reader = predictor.reader
        try:
            # No JSON text may hold a bare tab, so a NaN within one sends the body the other way.
            asked = reader.decode(body.replace(b"NaN", b"null\t"), _invocation_with)
        except (ValueError, RecursionError):
            reader.afford(len(body) / _SLOW_BYTES_FOR_A_CELL)
            asked = parse_options(body, Invocation, in_rows=True)
            return Question(_inputs(reader, _plain(_layout(asked))), asked.params.threshold)
        given = _layout(asked)
        inputs = reader.read_typed(given) if isinstance(given, list) else _inputs(reader, given)
        return Question(inputs, asked.params and asked.params.threshold)


def _layout(asked: Any) -> Any:
    given = [value for name in _LAYOUTS if (value := getattr(asked, name)) is not None]
    if len(given) != 1:
        raise Invalid("invalid_field", f"Send exactly one of {listed(_LAYOUTS)}.")
    return given[0]


def is_unnamed(columns: Iterable[str], names: list[str]) -> bool:
    """Whether these are the numbers that pandas gives to an array's columns, in place of names."""
    columns = list(columns)
    is_numbered = len(columns) == len(names) and columns == [*map(str, range(len(names)))]
    return is_numbered and set(names).isdisjoint(columns)


def _inputs(reader: RowReader, given: Any) -> Inputs:
    if isinstance(given, _Split):
        given = _as_columns(given.data, given.columns) if given.columns else given.data
    if isinstance(given, dict):
        names = reader.names if is_unnamed(given, reader.names) else given
        return reader.read_columns(dict(zip(names, given.values(), strict=True)))
    if given and isinstance(first := given[0], dict) and is_unnamed(first, reader.names):
        named = dict(zip(first, reader.names, strict=True))
        given = [
            {named.get(key, key): row[key] for key in row} if isinstance(row, dict) else row
            for row in given
        ]
    return reader.read(given)


def _as_columns(rows: list[list[Any]], names: list[str]) -> Any:
    for number, row in enumerate(rows):
        if len(row) != len(names):
            sizes = f"{counted(len(row), 'value')} for {counted(len(names), 'column')}"
            raise Invalid("invalid_row", f"Row {number} has {sizes}.")
    return rows and dict(zip(names, zip(*rows, strict=True), strict=True))


def _plain(given: Any) -> Any:
    """With the cells that /predict takes."""
    if isinstance(given, SplitFrame):
        return _Split(list(map(_cells, given.data)), given.columns)
    if isinstance(given, dict):
        return {name: _cells(column) for name, column in given.items()}
    return list(map(_cells, given))


def _cells(cells: Any) -> Any:
    """A row or a column. A lone value counts as a list of one."""
    if isinstance(cells, dict):
        return {name: _cell(cell) for name, cell in cells.items()}
    return [_cell(cell) for cell in (cells if isinstance(cells, list) else [cells])]


def _cell(cell: Any) -> Any:
    if isinstance(cell, list) and len(cell) == 1:  # of a tensor whose shape is [N, 1]
        cell = cell[0]
    return None if isinstance(cell, NotFinite) and cell.text == "NaN" else cell
