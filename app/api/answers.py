"""Where a prediction is made, whatever its wire format: here if it is cheap, else in a worker."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from app.api import threads
from app.api.caller import ending_with_caller
from app.api.services import Services
from app.api.spool import FileReply, own_folder
from app.serving.codec import Body, Codec, in_steps, serve, serve_file
from app.serving.cost import INLINE_WORK, Costly, work_of_unread
from app.serving.predictor import Predictor

_SMALL_BYTES = 2**13


async def read_start(receive: Receive, most_bytes: int) -> tuple[bytes, bool]:
    """The body, or its start if it is longer than that; and whether more is to come."""
    parts, size = [], 0
    while True:
        if (message := await receive())["type"] == "http.disconnect":
            raise ClientDisconnect
        parts.append(part := message["body"])
        if not (more := message.get("more_body", False)) or (size := size + len(part)) > most_bytes:
            return b"".join(parts), more


@asynccontextmanager
async def spooled(start: bytes, more: bool, receive: Receive) -> AsyncIterator[Path]:
    async with own_folder() as folder:
        with (path := folder / "body").open("wb") as file:
            await threads.spooling(file.write, start)
            while more:
                part, more = await read_start(receive, 2**20)
                await threads.spooling(file.write, part)
        yield path


async def answer(
    codec: Codec[bytes, bytes], ref: str, scope: Scope, receive: Receive, send: Send
) -> None:
    services: Services = scope["state"]["services"]
    predictor = await services.predictor(ref)
    body, more = await read_start(receive, codec.inline_bytes)
    work = None
    if not more and len(body) < codec.inline_bytes:
        try:
            reply = await answer_here(services, codec, predictor, body, len(body))
        except Costly as costly:
            work = costly.work
        else:
            await send_reply(send, reply, codec.headers)
            return
    async with ending_with_caller(receive, more) as receive:
        async with spooled(body, more, receive) as path:
            response = await answer_in_worker(services, codec, predictor, path, work)
        await response(scope, receive, send)


async def send_reply(send: Send, reply: bytes, headers: Mapping[bytes, bytes]) -> None:
    sized = [*headers.items(), (b"content-length", b"%d" % len(reply))]
    await send({"type": "http.response.start", "status": 200, "headers": sized})
    await send({"type": "http.response.body", "body": reply})


async def answer_here(
    services: Services, codec: Codec[Body, bytes], predictor: Predictor, body: Body, size: int
) -> bytes:
    """Raises Costly if that would hold other callers up."""
    asked = codec, predictor, body, INLINE_WORK, services.settings.max_reply_cells
    is_small = size < _SMALL_BYTES  # large ones would only push each other out of the cache
    reply, predicted = await services.lockstep.run(in_steps(*asked)) if is_small else serve(*asked)
    services.recorder.add(predicted)
    return reply


async def answer_in_worker(
    services: Services,
    codec: Codec[bytes, bytes],
    predictor: Predictor,
    body: Path,
    work: float | None,
) -> Response:
    work = work or work_of_unread(body.stat().st_size, predictor.model)
    reply, most_cells = body.with_name("reply"), services.settings.max_reply_cells
    call = serve_file, codec, predictor, body, reply, most_cells
    headers, traffic = await services.workers.run(work, *call)
    await services.record(traffic)
    return FileReply(reply, headers)
