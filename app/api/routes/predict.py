"""POST /predict."""

from fastapi import APIRouter, Response
from starlette.types import Receive, Scope, Send

from app.api.answers import answer_here, answer_in_worker, read_start, send_reply, spooled
from app.api.bodies import json_body
from app.api.caller import ending_with_caller
from app.api.direct import Direct, handles
from app.api.services import Services
from app.results.predictions import Predictions
from app.serving import requests
from app.serving.cost import Costly, work_of_unread
from app.serving.requests import CODEC, PredictRequest, UnparsedRequest

router = APIRouter(tags=["Prediction"])
_MOST_UNTYPED_BYTES = 2**20
"""Rows that don't decode straight to the model's take longer, and hold other callers up."""


@router.post("/predict", response_model=Predictions, openapi_extra=json_body(PredictRequest))
async def predict() -> Response:
    """Predict for rows. An absent feature is an error, and `null` is a missing value."""
    return Direct()


@handles("/predict")
async def serve_predict(scope: Scope, receive: Receive, send: Send) -> None:
    services: Services = scope["state"]["services"]
    body, more = await read_start(receive, CODEC.inline_bytes)
    predictor = None if more else services.cache.peek(guess := requests.likely_ref(body))
    asked = predictor and requests.parse_for(predictor, guess, body)
    if not (asked or more) and len(body) <= _MOST_UNTYPED_BYTES:
        asked = requests.parse(body)
        predictor = await services.predictor(asked.model)
    ref = work = None
    if predictor and asked:
        try:
            reply = await answer_here(services, CODEC, predictor, asked, len(body))
        except Costly as costly:
            ref, work = asked.model, costly.work
            del asked  # its rows take many times the body's memory
        else:
            if asked.ids and services.recorder.is_behind:
                await services.catch_up()
            await send_reply(send, reply, CODEC.headers)
            return
    async with ending_with_caller(receive, more) as receive:
        async with spooled(body, more, receive) as path:
            reading = work_of_unread(path.stat().st_size)
            ref = ref or await services.workers.run(reading, requests.ref_in_file, path)
            predictor = await services.predictor(ref)
            response = await answer_in_worker(services, UnparsedRequest(ref), predictor, path, work)
        await response(scope, receive, send)
