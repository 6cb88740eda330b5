"""What every request passes first: the key, the body's limit, and the reply to any failure.

Plain ASGI, because /predict pays for every layer in front of it.
"""

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.access import check_local
from app.api.problems import error_response
from app.api.routes.predict import serve_predict
from app.errors import TooLarge
from app.settings import MB, Settings

OPEN_PATHS = frozenset(("/health", "/ready", "/docs", "/openapi.json"))
_UPLOAD_PATHS = ("/train", "/datasets", "/evaluate", "/predict/file")


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app, self.settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started = False

        async def tracked_send(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        try:
            await self._admit(scope, receive, tracked_send)
        except ClientDisconnect:
            pass
        except Exception as error:
            response = error_response(error)
            if not started:
                await response(scope, receive, send)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, headers = scope["path"], dict(scope["headers"])
        if self.settings.no_auth:
            check_local(scope, headers)
        elif not (path in OPEN_PATHS or path.startswith("/static/")):
            scope["state"]["keys"].check(headers)
        setting = "max_upload_mb" if path.endswith(_UPLOAD_PATHS) else "max_body_mb"
        megabytes = getattr(self.settings, setting)
        if b"transfer-encoding" in headers:
            receive = _limited(receive, megabytes, setting)
        elif int(headers.get(b"content-length", 0)) > megabytes * MB:
            raise _too_large(megabytes, setting)
        if path == "/predict" and scope["method"] == "POST" and not scope["query_string"]:
            await serve_predict(scope, receive, send)
        else:
            await self.app(scope, receive, send)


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


def _too_large(megabytes: float, setting: str) -> TooLarge:
    detail = (
        f"The request is over {megabytes:g} MB. Send less, or raise FITSERVE_{setting.upper()}."
    )
    return TooLarge("too_large", detail)
