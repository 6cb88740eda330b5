"""Serves the page."""

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from app.web.files import EXAMPLES, STATIC

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
# Without no-cache, a browser could mix the scripts of two releases.
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def install(app: FastAPI) -> None:
    app.mount("/static/examples", _Files(directory=EXAMPLES))
    app.mount("/static", _Files(directory=STATIC))

    @app.get("/", include_in_schema=False)
    async def page(request: Request) -> Response:
        if (root := request.scope["root_path"]) and request.scope["raw_path"] == root.encode():
            return RedirectResponse(f"{root}/")  # the page's links are relative
        return FileResponse(STATIC / "index.html", headers=_HEADERS)
