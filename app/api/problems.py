"""Every failure as an RFC 9457 problem."""

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from app.errors import FitserveError, Invalid, quoted, suggestion
from app.inputs import explain
from app.results.jobs import Problem, as_problem

MEDIA_TYPE = "application/problem+json"
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "2"},
}


def is_inference_protocol(path: str) -> bool:
    return f"{path}/".startswith("/v2/")


def problem_response(
    body: Problem, headers: dict[str, str] | None = None, path: str = ""
) -> Response:
    status = body["status"]
    headers = _HEADERS.get(status, {}) | (headers or {})
    if is_inference_protocol(path):  # it has an error shape of its own
        content = msgspec.json.encode({"error": body["detail"]})
        return Response(content, 400 if status == 422 else status, headers, "application/json")
    return Response(msgspec.json.encode(body), status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    """Turn the framework's errors into ours. The gate answers for all of them."""

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        raise Invalid("invalid_field", explain(error.errors()[0], "field"))

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        code = "method_not_allowed" if error.status_code == 405 else "unknown_route"
        detail = f"There is no {request.method} {quoted(request.url.path)}. /docs lists the routes."
        refusal = FitserveError(code, detail)
        refusal.status = error.status_code
        root = request.scope.get("app_root_path", request.scope["root_path"])
        path = request.scope["path"].removeprefix(root)
        return problem_response(as_problem(refusal), dict(error.headers or {}), path)


async def refuse_unknown_parameters(request: Request) -> None:
    """A misspelt `threshold` must not pass for the default."""
    known = [parameter.alias for parameter in request.scope["route"].dependant.query_params]
    for name in request.query_params:
        if name not in known:
            hint = suggestion(name, known) if known else "This route takes none."
            raise Invalid("unknown_field", f"There is no query parameter {quoted(name)}. {hint}")
