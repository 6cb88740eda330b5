"""Adds to the OpenAPI document what the routes' signatures don't show."""

from typing import Any

from msgspec.json import schema_components
from pydantic.json_schema import models_json_schema

from app.api.access import is_open
from app.api.problems import MEDIA_TYPE, is_inference_protocol
from app.api.routes.aliases import AliasRequest
from app.api.routes.jobs import JobRequest
from app.api.routes.models import VersionRequest
from app.learners.registry import LEARNERS
from app.scoring.outcomes import OutcomesRequest
from app.serving.mlflow import Invocation
from app.serving.requests import PredictRequest
from app.serving.tensors import InferenceRequest
from app.tables.options import ReadOptions

_SCHEMAS = "#/components/schemas/"
_ERROR = {"type": "object", "properties": {"error": {"type": "string"}}, "required": ["error"]}
_V2_ERROR = {"description": "An error.", "content": {"application/json": {"schema": _ERROR}}}


def complete(document: dict[str, Any]) -> None:
    components = document["components"]
    bodies = [JobRequest, PredictRequest, VersionRequest, AliasRequest, Invocation, OutcomesRequest]
    kinds: list[Any] = [(kind, "validation") for kind in (*bodies, ReadOptions, *LEARNERS.values())]
    _, extra = models_json_schema(kinds, ref_template=_SCHEMAS + "{model}")
    schemas = components["schemas"] = extra["$defs"] | components["schemas"]
    schemas |= schema_components([InferenceRequest], ref_template=_SCHEMAS + "{name}")[1]
    # Generated clients name their classes after these.
    schemas["Term"] = schemas.pop("Coefficient") | {"title": "Term"}
    schemas["Coefficients"]["properties"]["terms"]["items"] = {"$ref": _SCHEMAS + "Term"}
    for item in ("AliasMove", "DatasetEntry", "Job", "ModelCard"):
        schemas[f"Listing_{item}_"]["title"] = f"Listing[{item}]"
    for name in ("HTTPValidationError", "ValidationError"):
        schemas.pop(name, None)
    for name, learner in LEARNERS.items():
        schemas[learner.__name__] |= {"title": f"Hyperparameters of {name}", "x-model-type": name}
    schemas["JobRequest"]["properties"]["hyperparameters"]["anyOf"] = [
        {"$ref": _SCHEMAS + learner.__name__} for learner in LEARNERS.values()
    ]
    components["securitySchemes"] = {
        "key": {"type": "http", "scheme": "bearer", "description": "`fitserve key` prints it."}
    }
    problem = {
        "description": "A problem, whose `detail` names the cause and the way out.",
        "content": {MEDIA_TYPE: {"schema": {"$ref": _SCHEMAS + "Problem"}}},
    }
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"] |= dict.fromkeys(
                ("4XX", "5XX"), _V2_ERROR if is_inference_protocol(path) else problem
            )
            operation["security"] = [] if is_open(path) else [{"key": []}]
    document["paths"]["/train"]["post"]["description"] += _hyperparameter_tables(schemas)


def _hyperparameter_tables(schemas: dict[str, Any]) -> str:
    lines = []
    for name, learner in LEARNERS.items():
        schema = schemas[learner.__name__]
        lines += ["", f"<details><summary>Hyperparameters of <b>{name}</b></summary>", ""]
        lines += [schema["description"], "", "| Name | Default | Meaning |", "|---|---|---|"]
        for field, about in schema["properties"].items():
            default = "" if about.get("default") is None else f"`{about['default']}`"
            meaning = about.get("description", "").replace("\n", " ")
            if choices := ", ".join(f"`{choice}`" for choice in about.get("enum", [])):
                meaning = f"{choices}. {meaning}"
            lines.append(f"| `{field}` | {default} | {meaning} |")
        lines += ["", "</details>"]
    return "\n".join(["", *lines])
