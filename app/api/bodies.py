"""Reads JSON and multipart bodies into options, and describes them to OpenAPI."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request
from fastapi.routing import APIRoute

from app.api.uploads import Upload, read_short, receive_form
from app.inputs import Options, T, container_of, from_form, parse_options
from app.storage.files import Store


async def read_json(request: Request, kind: type[T]) -> T:
    return parse_options(await read_short(request), kind)


@asynccontextmanager
async def read_form(
    request: Request,
    kind: type[T],
    path: Path,
    needs_file: bool = True,
    sync: Callable[[Path], None] | None = None,
) -> AsyncIterator[tuple[Upload, T]]:
    """The form's `file`, written to `path`, and its other fields."""
    async with receive_form(request, path, needs_file, sync) as (upload, fields):
        yield upload, from_form(fields, kind)


def read_form_to_store(
    request: Request, kind: type[T], store: Store, needs_file: bool = True
) -> AbstractAsyncContextManager[tuple[Upload, T]]:
    """With the file where the store can adopt it as a dataset."""
    return read_form(request, kind, store.staging_path("datasets"), needs_file, store.sync)


def json_body(kind: type) -> dict[str, Any]:
    schema = {"$ref": f"#/components/schemas/{kind.__name__}"}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def form_paths(router: APIRouter) -> list[re.Pattern[str]]:
    """Of the routes that are described with `form_body`."""
    routes = (route for route in router.routes if isinstance(route, APIRoute))
    return [x.path_regex for x in routes if "multipart/form-data" in str(x.openapi_extra)]


def form_body(
    kind: type[Options], needs_file: bool = True, has_defaults: bool = True
) -> dict[str, Any]:
    """Every optional field starts empty in Swagger UI, which would otherwise make a value up."""
    described = kind.model_json_schema()
    required = described.get("required", [])
    properties: dict[str, Any] = {
        "file": {"type": "string", "format": "binary", "description": "The table."}
    }
    for name in sorted(described["properties"], key=lambda name: name not in required):
        field = described["properties"][name]
        choices = [each for each in field.get("anyOf", [field]) if each.get("type") != "null"]
        schema = choices[0] if len(choices) == 1 and not container_of(kind, name) else {}
        schema = {"type": "string"} | schema | {"description": field.get("description", "")}
        if container := container_of(kind, name):
            hint = "JSON." if container is dict else "Comma-separated, or a JSON array."
            schema["description"] += f" {hint}"
        if not has_defaults:
            schema.pop("default", None)
        if "default" not in schema:
            if schema["type"] == "boolean":
                schema |= {"type": "string", "enum": ["true", "false"]}
            schema |= {"enum": ["", *schema["enum"]]} if "enum" in schema else {"examples": [""]}
        properties[name] = schema
    form = {
        "type": "object",
        "required": ["file", *required] if needs_file else required,
        "properties": properties,
    }
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": form}}}}
