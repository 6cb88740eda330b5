"""POST /predict. The gate calls `serve_predict` directly; the route describes it to OpenAPI."""

from pathlib import Path
from tempfile import NamedTemporaryFile

from fastapi import APIRouter, Request, Response
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send

from app.api.bodies import json_body
from app.api.services import AppServices, Services
from app.results.predictions import Predictions
from app.serving import requests
from app.serving.codec import Served, serve
from app.serving.requests import CODEC, PredictRequest

router = APIRouter(tags=["Prediction"])
INLINE_BYTES = 2**20
"""A larger body would hold other callers up for more than a few milliseconds."""


@router.post("/predict", response_model=Predictions, openapi_extra=json_body(PredictRequest))
async def predict(request: Request, services: AppServices) -> Response:
    """Predict for rows. An absent feature is an error, and `null` is a missing value."""
    return Response(await _predict(services, request.receive), media_type="application/json")


async def serve_predict(scope: Scope, receive: Receive, send: Send) -> None:
    reply = await _predict(scope["state"]["services"], receive)
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(reply))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": reply})


async def _predict(services: Services, receive: Receive) -> bytes:
    body, more = _part(await receive())
    if more:
        parts, size = [body], len(body)
        while more and size <= INLINE_BYTES:
            body, more = _part(await receive())
            parts.append(body)
            size += len(body)
        body = b"".join(parts)
    served = await (_in_worker(services, body, receive) if more else _inline(services, body))
    return services.counted(served)


async def _inline(services: Services, body: bytes) -> Served[bytes]:
    predictor = services.cache.peek(ref := requests.likely_ref(body))
    if predictor and (asked := requests.parse_for(predictor, ref, body)):
        return serve(CODEC, predictor, asked)
    asked = requests.parse(body)
    return serve(CODEC, await services.predictor(asked.model), asked)


async def _in_worker(services: Services, start: bytes, receive: Receive) -> Served[bytes]:
    """By way of a file, since even copying so large a body would hold other callers up."""
    with NamedTemporaryFile(prefix="fitserve-") as file:
        file.write(start)
        more = True
        while more:
            part, more = _part(await receive())
            file.write(part)
        file.flush()
        path = Path(file.name)
        predictor = await services.predictor(
            ref := await services.in_worker(requests.ref_in_file, path)
        )
        return await services.in_worker(requests.serve_file, path, ref, predictor)


def _part(message: Message) -> tuple[bytes, bool]:
    if message["type"] == "http.disconnect":
        raise ClientDisconnect
    return message["body"], message.get("more_body", False)
