"""A request's body as the routes see it: unpacked, and no larger than its limit."""

import asyncio
import zlib

from starlette.types import Message, Receive

from app.errors import Invalid, TooLarge
from app.settings import MB, Settings

_PACKINGS = (b"gzip", b"x-gzip", b"deflate")
_EITHER_HEADER = zlib.MAX_WBITS | 32
_PART_BYTES = 2**18


def bounded(
    receive: Receive, headers: dict[bytes, bytes], settings: Settings, has_file: bool
) -> Receive:
    setting = "max_upload_mb" if has_file else "max_body_mb"
    megabytes = getattr(settings, setting)
    if int(headers.get(b"content-length", 0)) > megabytes * MB:
        raise _too_large(megabytes, setting)
    if b"transfer-encoding" in headers:
        receive = _limited(receive, megabytes, setting)
    if b"content-encoding" in headers and headers[b"content-encoding"].lower() in _PACKINGS:
        receive = _limited(_unpacked(receive), megabytes, setting)
    return receive


def _limited(receive: Receive, megabytes: float, setting: str) -> Receive:
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > megabytes * MB:
            raise _too_large(megabytes, setting)
        return message

    return counting


def _unpacked(receive: Receive) -> Receive:
    stream, more, is_empty = zlib.decompressobj(_EITHER_HEADER), True, True

    async def unpacking() -> Message:
        nonlocal more, is_empty
        if packed := stream.unconsumed_tail:
            await asyncio.sleep(0)  # a few bytes may unpack to a great many
        elif (message := await receive())["type"] == "http.request":
            packed, more = message["body"], message.get("more_body", False)
            is_empty = is_empty and not packed
        else:
            return message
        try:
            body = stream.decompress(packed, _PART_BYTES)
        except zlib.error:
            raise _not_packed() from None
        has_more = more or bool(stream.unconsumed_tail)
        if stream.unused_data or not (has_more or stream.eof or is_empty):
            raise _not_packed()
        return {"type": "http.request", "body": body, "more_body": has_more}

    return unpacking


def _not_packed() -> Invalid:
    detail = "The body isn't one whole gzip or deflate stream, as its Content-Encoding says."
    return Invalid("invalid_encoding", f"{detail} Pack it again, or remove that header.")


def _too_large(megabytes: float, setting: str) -> TooLarge:
    detail = f"The request is over {megabytes:g} MB. Send less, or raise FITSERVE_{setting.upper()}"
    return TooLarge("too_large", f"{detail}.")
