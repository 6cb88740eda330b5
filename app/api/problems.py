"""Every failure as an RFC 9457 problem."""

from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from app.errors import Invalid, as_fitserve_error, problem, quoted, suggestion
from app.inputs import explain

MEDIA_TYPE = "application/problem+json"
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "2"},
}


def problem_response(body: dict[str, Any], headers: dict[str, str] | None = None) -> Response:
    headers = _HEADERS.get(body["status"], {}) | (headers or {})
    return Response(msgspec.json.encode(body), body["status"], headers, MEDIA_TYPE)


def error_response(error: BaseException) -> Response:
    return problem_response(as_fitserve_error(error).problem())


def install(app: FastAPI) -> None:
    """Reword the framework's own errors. The gate answers for all others."""

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        return error_response(Invalid("invalid_field", explain(error.errors()[0], "field")))

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        code = "method_not_allowed" if error.status_code == 405 else "unknown_route"
        detail = f"There is no {request.method} {quoted(request.url.path)}. /docs lists the routes."
        return problem_response(problem(error.status_code, code, detail), dict(error.headers or {}))


async def refuse_unknown_parameters(request: Request) -> None:
    """A misspelt `threshold` must not pass for the default."""
    known = [parameter.alias for parameter in request.scope["route"].dependant.query_params]
    for name in request.query_params:
        if name not in known:
            hint = suggestion(name, known) if known else "This route takes none."
            raise Invalid("unknown_field", f"There is no query parameter {quoted(name)}. {hint}")
