"""A job, and how it or any request can fail."""

from datetime import datetime
from enum import StrEnum
from http import HTTPStatus
from typing import Annotated

from pydantic import Field

from app.errors import Finding, FitserveError
from app.results.base import Result
from app.results.metrics import Summary


class Problem(Result):
    """An error, as RFC 9457 shapes it."""

    status: int
    title: str
    code: Annotated[str, Field(examples=["unknown_column"])]
    detail: Annotated[
        str, Field(examples=["target names 'chrun', but the table has no such column."])
    ]


def as_problem(error: FitserveError) -> Problem:
    # A lone surrogate quoted from a request can't be written as UTF-8.
    detail = error.detail.encode(errors="backslashreplace").decode()
    title = HTTPStatus(error.status).phrase
    return Problem(status=error.status, title=title, code=error.code, detail=detail)


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (Status.QUEUED, Status.RUNNING)


class JobState(Result):
    status: Status
    progress: float
    """From 0 to 1."""
    stage: str | None
    attempts: int


class JobResult(Result):
    model: Annotated[str | None, Field(examples=["churn:1"])]
    summary: Summary | None
    findings: list[Finding]


class _Identified(Result):
    id: str


class Job(_Identified, JobState, JobResult):
    name: str
    """The name that the model gets."""
    dataset_id: str
    error: Problem | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
