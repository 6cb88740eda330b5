"""POST /predict. The gate calls `serve_predict` directly; the route describes it to OpenAPI."""

from fastapi import APIRouter, Request, Response
from starlette.types import Receive, Scope, Send

from app.api.answers import answer_here, answer_in_worker, read_start, spooled
from app.api.bodies import json_body
from app.api.caller import ending_with_caller
from app.api.services import Services
from app.results.predictions import Predictions
from app.serving import requests
from app.serving.codec import Costly
from app.serving.cost import work_of_unread
from app.serving.requests import CODEC, PredictRequest, UnparsedRequest

router = APIRouter(tags=["Prediction"])
_INLINE_BYTES = 2**20
"""A larger body would hold other callers up for more than a few milliseconds."""


@router.post("/predict", response_model=Predictions, openapi_extra=json_body(PredictRequest))
async def predict(request: Request) -> Response:
    """Predict for rows. An absent feature is an error, and `null` is a missing value."""
    return _Direct()


class _Direct(Response):
    """Reached only with a query that holds no parameter, such as `?&`."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await serve_predict(scope, receive, send)


async def serve_predict(scope: Scope, receive: Receive, send: Send) -> None:
    services: Services = scope["state"]["services"]
    body, more = await read_start(receive, _INLINE_BYTES)
    ref = work = None
    if not more:
        predictor = services.cache.peek(ref := requests.likely_ref(body))
        if not (predictor and (asked := requests.parse_for(predictor, ref, body))):
            asked = requests.parse(body)
            predictor = await services.predictor(ref := asked.model)
        try:
            reply = answer_here(services, CODEC, predictor, asked)
        except Costly as costly:
            work = costly.work
            del asked  # its rows take many times the body's memory
        else:
            if asked.ids and services.recorder.is_behind:
                await services.catch_up()
            size = b"%d" % len(reply)
            headers = [(b"content-type", b"application/json"), (b"content-length", size)]
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            await send({"type": "http.response.body", "body": reply})
            return
    async with ending_with_caller(receive, more) as receive:
        async with spooled(body, more, receive) as path:
            reading = work_of_unread(path.stat().st_size)
            ref = ref or await services.workers.run(reading, requests.ref_in_file, path)
            predictor = await services.predictor(ref)
            response = await answer_in_worker(services, UnparsedRequest(ref), predictor, path, work)
        await response(scope, receive, send)
