"""A model in forms that run without fitserve, written in a worker."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.api.reports import Reports
from app.api.routes.models import Ref
from app.scoring.reports import onnx_file, sql_file

router = APIRouter(tags=["Models"])
_ONNX, _SQL = "application/octet-stream", "text/plain"
_DIALECT_HELP = "`postgres`, `sqlite` or `duckdb`. Others, such as `snowflake`, are untested."
_TABLE_HELP = "The table or view to score, such as `customers` or `sales.customers`."


@router.get(
    "/models/{ref}/export.onnx", response_class=Response, responses={200: {"content": {_ONNX: {}}}}
)
async def export_onnx(ref: Ref, reports: Reports) -> Response:
    """An ONNX graph with an input for each feature, giving `prediction` and `probabilities`."""
    return _download(await reports.reply(ref, onnx_file, media_type=_ONNX), "onnx")


@router.get(
    "/models/{ref}/export.sql", response_class=Response, responses={200: {"content": {_SQL: {}}}}
)
async def export_sql(
    ref: Ref,
    reports: Reports,
    dialect: Annotated[str, Query(max_length=50, description=_DIALECT_HELP)] = "postgres",
    table: Annotated[str, Query(max_length=500, description=_TABLE_HELP)] = "new_rows",
) -> Response:
    """One SELECT that gives the table's columns, `prediction` and each `probability_<class>`."""
    return _download(await reports.reply(ref, sql_file, dialect, table, media_type=_SQL), "sql")


def _download(reply: Response, extension: str) -> Response:
    name = reply.headers["Fitserve-Model"].replace(":", "-")
    reply.headers["Content-Disposition"] = f'attachment; filename="{name}.{extension}"'
    return reply
