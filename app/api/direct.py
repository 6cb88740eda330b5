"""Routes that the gate calls past the framework, which would cost more than their prediction."""

import re
from collections.abc import Awaitable, Callable
from functools import cache, lru_cache, partial

from starlette.responses import Response
from starlette.routing import compile_path
from starlette.types import ASGIApp, Receive, Scope, Send

Handler = Callable[..., Awaitable[None]]
"""Takes ASGI's three arguments, and the path's parameters by name."""
_handlers: dict[str, Handler] = {}


def handles(route: str) -> Callable[[Handler], Handler]:
    """For POST. The framework's route of this path describes it, and returns `Direct()`."""

    def register(handler: Handler) -> Handler:
        _handlers[route] = handler
        return handler

    return register


@lru_cache(maxsize=256)
def find(path: str) -> tuple[str, ASGIApp] | None:
    """The route's own path, and what answers this one."""
    for route, handler in _handlers.items():
        if match := _pattern(route).fullmatch(path):
            return route, partial(handler, **match.groupdict())
    return None


@cache
def _pattern(route: str) -> re.Pattern[str]:
    return compile_path(route)[0]


class Direct(Response):
    """Reached only with a query that holds no parameter, such as `?&`."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await _handlers[scope["route"].path](scope, receive, send, **scope["path_params"])
