"""A request ends when its caller leaves: whatever it awaits is cancelled, and cleans up."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive


@asynccontextmanager
async def ending_with_caller(receive: Receive, has_body: bool) -> AsyncIterator[Receive]:
    """Gives the `receive` to read the body with. Raises ClientDisconnect if the caller leaves."""
    listener: asyncio.Task[None] | None = None
    unread: list[Message] = [] if has_body else [{"type": "http.request", "body": b""}]

    async def listen() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        stay.reschedule(0)

    async def receive_body() -> Message:
        nonlocal listener
        if listener:
            return unread.pop() if unread else await asyncio.Future[Message]()
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        if not message.get("more_body"):
            listener = asyncio.create_task(listen())
        return message

    try:
        async with asyncio.timeout(None) as stay:
            if not has_body:
                listener = asyncio.create_task(listen())
            yield receive_body
    except TimeoutError:
        if stay.expired():
            raise ClientDisconnect from None
        raise
    finally:
        if listener:
            listener.cancel()
