"""MLflow's scoring format."""

from collections.abc import Iterable
from typing import Any

from pydantic import ConfigDict

from app.errors import Invalid, counted, listed
from app.inputs import NotFinite, Options, Threshold, parse_options
from app.model.arrays import Inputs
from app.serving.codec import JsonReply
from app.serving.predictor import Predictor, Question
from app.serving.rows import RowReader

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


class MlflowJson(JsonReply[bytes]):
    def decode(self, predictor: Predictor, body: bytes) -> Question:
        asked = parse_options(body, Invocation, in_rows=True)
        given = [value for name in _LAYOUTS if (value := getattr(asked, name)) is not None]
        if len(given) != 1:
            raise Invalid("invalid_field", f"Send exactly one of {listed(_LAYOUTS)}.")
        return Question(_inputs(predictor.reader, given[0]), asked.params.threshold)


def is_unnamed(columns: Iterable[str], names: list[str]) -> bool:
    """Whether these are the numbers that pandas gives to an array's columns, in place of names."""
    columns = list(columns)
    is_numbered = len(columns) == len(names) and columns == [*map(str, range(len(names)))]
    return is_numbered and set(names).isdisjoint(columns)


def _inputs(reader: RowReader, given: Any) -> Inputs:
    if isinstance(given, SplitFrame):
        given = [_named(i, row, given.columns) for i, row in enumerate(given.data)]
    if isinstance(given, dict):
        names = reader.names if is_unnamed(given, reader.names) else given
        return reader.read_columns(dict(zip(names, map(_cells, given.values()), strict=True)))
    if given and isinstance(first := given[0], dict) and is_unnamed(first, reader.names):
        named = dict(zip(first, reader.names, strict=True))
        given = [
            {named.get(key, key): row[key] for key in row} if isinstance(row, dict) else row
            for row in given
        ]
    return reader.read([_cells(row) for row in given])


def _named(number: int, row: list[Any], names: list[str] | None) -> Any:
    if names and len(row) != len(names):
        detail = (
            f"Row {number} has {counted(len(row), 'value')} for {counted(len(names), 'column')}."
        )
        raise Invalid("invalid_row", detail)
    return dict(zip(names, row, strict=True)) if names else row


def _cells(cells: Any) -> Any:
    """A row or a column. A lone value counts as a list of one."""
    if isinstance(cells, dict):
        return {name: _cell(cell) for name, cell in cells.items()}
    return [_cell(cell) for cell in (cells if isinstance(cells, list) else [cells])]


def _cell(cell: Any) -> Any:
    if isinstance(cell, list) and len(cell) == 1:  # of a tensor whose shape is [N, 1]
        cell = cell[0]
    return None if isinstance(cell, NotFinite) and cell.text == "NaN" else cell
