"""Other model servers' protocols, on the same prediction core."""

from importlib.metadata import version as installed_version
from typing import Annotated, Any, NotRequired

from fastapi import APIRouter, Header, Response
from starlette.types import Receive, Scope, Send

from app.api import threads
from app.api.answers import answer
from app.api.bodies import json_body
from app.api.direct import Direct, handles
from app.api.routes import operations
from app.api.routes.models import Ref
from app.api.services import AppServices
from app.errors import Invalid, quoted
from app.results.base import Result
from app.results.predictions import Predictions
from app.scoring.tasks import MlflowTable
from app.serving import mlflow, tensors
from app.serving.codec import Codec

router = APIRouter(tags=["Other protocols"])
_JSON_SIZE = tensors.JSON_SIZE.decode().title()
JsonSize = Annotated[int | None, Header(alias=_JSON_SIZE, ge=0, description="With binary tensors.")]
_INFERENCE_BODY = json_body(tensors.InferenceRequest)
_INVOCATION_BODY = json_body(mlflow.Invocation)
_TABLES = {
    "text/csv": {"schema": {"type": "string"}},
    "application/vnd.apache.parquet": {"schema": {"type": "string", "format": "binary"}},
}
_INVOCATION_BODY["requestBody"]["content"] |= _TABLES


class ServerMetadata(Result):
    name: str
    version: str
    extensions: list[str]


class TensorMetadata(Result):
    name: str
    datatype: str
    shape: list[int]


class ModelMetadata(Result):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class OutputTensor(TensorMetadata):
    data: list[Any]


class InferenceResponse(Result):
    model_name: str
    model_version: str
    id: NotRequired[str | None]
    parameters: dict[str, str]
    """`classes` and `warnings`, each as JSON text."""
    outputs: list[OutputTensor]


@router.post(
    "/models/{ref}/invocations", response_model=Predictions, openapi_extra=_INVOCATION_BODY
)
async def invocations(ref: Ref) -> Response:
    """MLflow's scoring format. The reply is that of /predict, whose `predictions` MLflow reads."""
    return Direct()


@handles("/models/{ref}/invocations")
async def serve_invocation(scope: Scope, receive: Receive, send: Send, ref: str) -> None:
    kind = dict(scope["headers"]).get(b"content-type", b"").decode("latin-1")
    codec: Codec[bytes, bytes] = mlflow.MlflowJson()
    if (kind := kind.partition(";")[0].strip().lower()) in _TABLES:
        codec = MlflowTable(scope["state"]["services"].settings.limits, is_csv=kind == "text/csv")
    await answer(codec, ref, scope, receive, send)


@router.get("/models/{ref}/ping")
async def ping(ref: Ref, services: AppServices) -> operations.Health:
    """MLflow's probe: the model is loaded."""
    await services.predictor(ref)
    return operations.Health(status="ok")


@router.get("/v2")
async def server_metadata() -> ServerMetadata:
    """The Open Inference Protocol, version 2. Its errors are `{"error": "…"}`."""
    return ServerMetadata(
        name="fitserve", version=installed_version("fitserve"), extensions=["binary_tensor_data"]
    )


@router.get("/v2/health/live")
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/v2/health/ready")
async def server_ready(services: AppServices) -> dict[str, bool]:
    await operations.ready(services)
    return {"ready": True}


@router.get("/v2/models/{ref}")
async def model_metadata(ref: Ref, services: AppServices) -> ModelMetadata:
    """One input for each column. One matrix of all the columns, in this order, is taken too."""
    predictor = await services.predictor(ref)
    name, model = predictor.ref.partition(":")[0], predictor.model
    versions = await threads.reading(services.storage.models.versions, name)
    return {
        "name": name,
        "versions": [str(version) for version in versions],
        "platform": "fitserve",
        "inputs": [
            {
                "name": each.name,
                "datatype": "FP64" if each.kind == "number" else "BYTES",
                "shape": [-1],
            }
            for each in model.signature.features
        ],
        "outputs": [
            {"name": output, "datatype": datatype, "shape": [-1, *shape]}
            for output, (datatype, shape) in tensors.output_types(
                predictor, model.threshold
            ).items()
        ],
    }


@router.get("/v2/models/{ref}/ready")
async def model_ready(ref: Ref, services: AppServices) -> dict[str, str | bool]:
    return {"name": (await services.predictor(ref)).ref.partition(":")[0], "ready": True}


@router.post(
    "/v2/models/{ref}/infer", response_model=InferenceResponse, openapi_extra=_INFERENCE_BODY
)
async def infer(ref: Ref, json_size: JsonSize = None) -> Response:
    """Gives `predict` and `predict_proba`. `threshold` is a parameter of the request."""
    return Direct()


@router.get("/v2/models/{name}/versions/{version}")
async def version_metadata(name: str, version: str, services: AppServices) -> ModelMetadata:
    """`version` is a number or an alias."""
    return await model_metadata(f"{name}:{version}", services)


@router.get("/v2/models/{name}/versions/{version}/ready")
async def version_ready(name: str, version: str, services: AppServices) -> dict[str, str | bool]:
    return await model_ready(f"{name}:{version}", services)


@router.post(
    "/v2/models/{name}/versions/{version}/infer",
    response_model=InferenceResponse,
    openapi_extra=_INFERENCE_BODY,
)
async def version_infer(name: str, version: str, json_size: JsonSize = None) -> Response:
    return Direct()


@handles("/v2/models/{ref}/infer")
async def serve_inference(scope: Scope, receive: Receive, send: Send, ref: str) -> None:
    size = dict(scope["headers"]).get(tensors.JSON_SIZE)
    if size is not None and not (size.isdigit() and len(size) < 20):
        detail = f"The header {_JSON_SIZE} is {quoted(size.decode('latin-1'))}."
        raise Invalid("invalid_field", f"{detail} Send the size of the JSON part, in bytes.")
    await answer(tensors.Tensors(None if size is None else int(size)), ref, scope, receive, send)


@handles("/v2/models/{name}/versions/{version}/infer")
async def serve_version(
    scope: Scope, receive: Receive, send: Send, name: str, version: str
) -> None:
    await serve_inference(scope, receive, send, f"{name}:{version}")
