"""Other model servers' protocols, on the same prediction core."""

from importlib.metadata import version as installed_version
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated, Any, NotRequired, TypeVar

from fastapi import APIRouter, Header, Request, Response
from starlette.concurrency import run_in_threadpool

from app.api.bodies import json_body
from app.api.routes import operations
from app.api.routes.models import Ref
from app.api.routes.predict import INLINE_BYTES
from app.api.services import AppServices, Services
from app.results.base import Result
from app.results.predictions import Predictions
from app.scoring.tasks import MlflowCsv
from app.serving import mlflow, tensors
from app.serving.codec import Codec, Served, serve
from app.serving.predictor import Predictor

T = TypeVar("T")
router = APIRouter(tags=["Other protocols"])
_JSON_SIZE = "Inference-Header-Content-Length"
JsonSize = Annotated[int | None, Header(alias=_JSON_SIZE, ge=0, description="With binary tensors.")]
_INFERENCE_BODY = json_body(tensors.InferenceRequest)
_INVOCATION_BODY = json_body(mlflow.Invocation)
_INVOCATION_BODY["requestBody"]["content"]["text/csv"] = {"schema": {"type": "string"}}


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
async def invocations(ref: Ref, request: Request, services: AppServices) -> Response:
    """MLflow's scoring format. The reply is that of /predict, whose `predictions` MLflow reads."""
    predictor, body = await services.predictor(ref), await request.body()
    if request.headers.get("content-type", "").startswith("text/csv"):
        with NamedTemporaryFile(prefix="fitserve-", buffering=0) as file:
            await run_in_threadpool(file.write, body)
            codec, path = MlflowCsv(services.settings.limits), Path(file.name)
            reply = services.counted(await services.in_worker(serve, codec, predictor, path))
    else:
        reply = await _serve(services, mlflow.MlflowJson(), predictor, body)
    return Response(reply, media_type="application/json")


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
def model_metadata(ref: Ref, services: AppServices) -> ModelMetadata:
    """One input for each column. One matrix of all the columns, in this order, is taken too."""
    predictor = services.cache.get(ref)
    name, model = predictor.ref.partition(":")[0], predictor.model
    return {
        "name": name,
        "versions": [str(version) for version in services.storage.models.versions(name)],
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
async def infer(
    ref: Ref, request: Request, services: AppServices, json_size: JsonSize = None
) -> Response:
    """Gives `predict` and `predict_proba`. `threshold` is a parameter of the request."""
    predictor, body = await services.predictor(ref), await request.body()
    reply, size = await _serve(services, tensors.Tensors(json_size), predictor, body)
    if size is None:
        return Response(reply, media_type="application/json")
    return Response(reply, headers={_JSON_SIZE: str(size)}, media_type="application/octet-stream")


@router.get("/v2/models/{name}/versions/{version}")
def version_metadata(name: str, version: str, services: AppServices) -> ModelMetadata:
    """`version` is a number or an alias."""
    return model_metadata(f"{name}:{version}", services)


@router.get("/v2/models/{name}/versions/{version}/ready")
async def version_ready(name: str, version: str, services: AppServices) -> dict[str, str | bool]:
    return await model_ready(f"{name}:{version}", services)


@router.post(
    "/v2/models/{name}/versions/{version}/infer",
    response_model=InferenceResponse,
    openapi_extra=_INFERENCE_BODY,
)
async def version_infer(
    name: str, version: str, request: Request, services: AppServices, json_size: JsonSize = None
) -> Response:
    return await infer(f"{name}:{version}", request, services, json_size)


async def _serve(
    services: Services, codec: Codec[bytes, T], predictor: Predictor, body: bytes
) -> T:
    if len(body) <= INLINE_BYTES:
        return services.counted(serve(codec, predictor, body))
    served: Served[T] = await services.in_worker(serve, codec, predictor, body)
    return services.counted(served)
