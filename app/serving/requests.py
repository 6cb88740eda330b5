"""A /predict body to its reply, in the API process or, if it is large, in a worker."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import msgspec
from pydantic import ConfigDict, Field, SkipValidation, model_validator

from app.errors import Invalid
from app.inputs import Options, Threshold, parse_options
from app.model.intervals import WIDEST_LEVEL
from app.serving.codec import JsonReply
from app.serving.predictor import Predictor, Question
from app.serving.traffic import read_ids

Cell = float | str | bool | None


class PredictRequest(Options):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"model": "churn", "rows": [{"age": 31, "plan": "pro"}]}]}
    )
    model: str
    """`churn:3`, `churn` for the newest, or an alias. GET /models/{ref} has an example body."""
    rows: list[SkipValidation[dict[str, Any] | list[Cell]]] | None = None
    """Objects, matched by column name, or arrays in the order of the model's `features`."""
    columns: dict[str, list[SkipValidation[Cell]]] | None = None
    """In place of `rows`: each column's name to its values."""
    threshold: Threshold | None = None
    """In place of the model's own."""
    explain: bool = False
    """Add each column's exact share of the score."""
    interval: float | None = Field(None, gt=0, le=WIDEST_LEVEL)
    """Add prediction intervals at this level, such as 0.95. For a number."""
    ids: list[SkipValidation[str | int]] | None = None
    """One for each row. The answers are then kept by them, to be matched with outcomes."""

    @model_validator(mode="after")
    def _rows_or_columns(self) -> Self:
        if (self.rows is None) == (self.columns is None):
            raise Invalid("invalid_field", "The field 'rows' is required, or 'columns', not both.")
        return self


class Request(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """PredictRequest's quick twin. What it refuses goes to the other, for the error's wording."""

    has_typed_rows: ClassVar[bool] = False

    model: str
    rows: list[Any] | None = None
    columns: dict[str, list[Any]] | None = None
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    explain: bool = False
    interval: Annotated[float, msgspec.Meta(gt=0, le=WIDEST_LEVEL)] | None = None
    ids: list[Any] | None = None


class _TypedRequest(Request):
    has_typed_rows = True


class _Addressed(msgspec.Struct):
    model: str


_REF = re.compile(rb'"model"\s*:\s*"([\w.:-]+)"')
_decode = msgspec.json.Decoder(Request).decode


def parse(body: bytes) -> Request:
    try:
        asked = _decode(body)
        if (asked.rows is None) != (asked.columns is None):
            return asked
    except (ValueError, RecursionError):
        pass
    return Request(**dict(parse_options(body, PredictRequest, in_rows=True)))


def likely_ref(body: bytes) -> str:
    """A guess from the body's ends, which spares a pass over the rows."""
    match = _REF.search(body, 0, 200) or _REF.search(body, len(body) - 200)
    return match[1].decode() if match else ""


def _request_with(rows: Any) -> type:
    return msgspec.defstruct("Request", [("rows", rows | None, None)], bases=(_TypedRequest,))


def parse_for(predictor: Predictor, ref: str, body: bytes) -> Request | None:
    """Decodes straight to this model's rows. None if the body is anything but well-formed ones."""
    try:
        asked: Request = predictor.reader.decode(body, _request_with)
    except (ValueError, RecursionError):
        return None
    is_whole = (asked.rows is None) != (asked.columns is None)
    return asked if is_whole and asked.model == ref else None


class _Codec(JsonReply[Request]):
    inline_bytes = 2**21

    def decode(self, predictor: Predictor, body: Request) -> Question:
        if body.rows is None:
            inputs = predictor.reader.read_columns(body.columns or {})
        elif body.has_typed_rows:
            inputs = predictor.reader.read_typed(body.rows)
        else:
            inputs = predictor.reader.read(body.rows)
        ids = None if body.ids is None else read_ids(body.ids, len(inputs.numbers), "row")
        return Question(inputs, body.threshold, body.explain, body.interval, ids)


CODEC = _Codec()


def ref_in_file(path: Path) -> str:
    body = path.read_bytes()
    try:
        return msgspec.json.decode(body, type=_Addressed).model
    except (ValueError, RecursionError):
        return parse(body).model


@dataclass
class UnparsedRequest(JsonReply[bytes]):
    """For a worker, which gets the body as it came."""

    ref: str

    def decode(self, predictor: Predictor, body: bytes) -> Question:
        return CODEC.decode(predictor, parse_for(predictor, self.ref, body) or parse(body))
