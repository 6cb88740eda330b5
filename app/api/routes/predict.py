"""POST /predict. The gate calls `serve_predict` directly; the route describes it to OpenAPI."""

from typing import Annotated, Any, Literal

import msgspec
from fastapi import Request, Response
from pydantic import ConfigDict, Field, SkipValidation
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from app.api.bodies import json_body, parse_options
from app.api.replies import Reply
from app.api.routes import Router
from app.api.services import Services, Use
from app.inputs import Options
from app.model.arrays import Label
from app.model.explain import WIDEST_LEVEL
from app.monitoring import PREDICTED_ROWS
from app.serving.predictor import Predictor
from app.training.spec import Threshold

router = Router(tags=["Prediction"])
Cell = float | str | bool | None
_INLINE_BYTES = 2**20


class PredictRequest(Options):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"model": "churn", "rows": [{"age": 31, "plan": "pro"}]}]}
    )
    model: str
    """`churn:3`, `churn` for the newest, or an alias. GET /models/{ref} has an example body."""
    rows: list[SkipValidation[dict[str, Any] | list[Cell]]]
    """Objects, matched by column name, or arrays in the order of the model's `features`."""
    threshold: Threshold | None = None
    """In place of the model's own."""
    explain: bool = False
    """Add each column's exact share of the score. For linear models."""
    interval: float | None = Field(None, gt=0, le=WIDEST_LEVEL)
    """Add prediction intervals at this level, such as 0.95. For unpenalised `linear`."""


class _Request(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """PredictRequest's quick twin. What it refuses goes to the other, for the error's wording."""

    model: str
    rows: list[Any]
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    explain: bool = False
    interval: Annotated[float, msgspec.Meta(gt=0, le=WIDEST_LEVEL)] | None = None


class RowWarning(Reply):
    row: int
    """Counted from 0."""
    column: str
    code: Literal["unseen_category", "imputed"]


class Predictions(Reply):
    model: str = Field(examples=["churn:1"])
    classes: list[Label] | None = None
    positive_class: Label | None = None
    threshold: float | None = None
    predictions: list[Label | None]
    """`null` where the likeliest of three or more classes is below the threshold."""
    probabilities: list[list[float]] | None = None
    """For each row, in the order of `classes`."""
    warnings: list[RowWarning]
    contributions: list[dict[str, float]] | None = None
    """With `baseline`, they add up to the row's score: the prediction, the positive class's
    log-odds, or the likeliest class's logit."""
    baseline: list[float] | None = None
    """The score of an average training row."""
    intervals: list[tuple[float, float]] | None = None


_decode = msgspec.json.Decoder(_Request).decode
_encode = msgspec.json.Encoder().encode


@router.post("/predict", response_model=Predictions, openapi_extra=json_body(PredictRequest))
async def predict(request: Request, services: Use) -> Response:
    """Predict for rows. An absent feature is an error, and `null` is a missing value."""
    return Response(await _predict(services, await request.body()), media_type="application/json")


async def serve_predict(scope: Scope, receive: Receive, send: Send) -> None:
    chunks = []
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message["body"])
        if not message.get("more_body"):
            break
    reply = await _predict(scope["state"]["services"], b"".join(chunks))
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(reply))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": reply})


async def _predict(services: Services, body: bytes) -> bytes:
    if len(body) > _INLINE_BYTES:
        asked = await run_in_threadpool(_parse, body)
        return await run_in_threadpool(_answer, await services.predictor(asked.model), asked)
    asked = _parse(body)
    return _answer(await services.predictor(asked.model), asked)


def _parse(body: bytes) -> _Request:
    try:
        return _decode(body)
    except (ValueError, RecursionError):
        return _Request(**dict(parse_options(body, PredictRequest)))


def _answer(predictor: Predictor, asked: _Request) -> bytes:
    inputs = predictor.reader.read(asked.rows)
    answer = predictor.answer(inputs, asked.threshold, asked.explain, asked.interval)
    PREDICTED_ROWS.inc(len(asked.rows))
    return _encode(answer)
