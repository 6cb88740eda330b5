"""A class for each kind of failure."""

from collections.abc import Mapping
from typing import Any


class FitserveError(Exception):
    """`code` is stable, and `detail` names the cause and the way out."""

    def __init__(self, code: str, detail: str, status: int | None = None) -> None:
        super().__init__(code, detail, status)
        self.code, self.detail, self.status = code, detail, status

    def __str__(self) -> str:
        return self.detail


class Unauthorized(FitserveError):
    """The key is missing or wrong."""


class Forbidden(FitserveError):
    """The key may not do this."""


class NotFound(FitserveError):
    """There is no such model, job, dataset or report."""


class Conflict(FitserveError):
    """The state of a model, job or dataset doesn't allow it."""


class TooLarge(FitserveError):
    """It is past one of the server's limits."""


class Invalid(FitserveError):
    """The data or an option can't be used."""


class Busy(FitserveError):
    """A queue was still full at the last try."""


class Unavailable(FitserveError):
    """The server is stopping, or its database, store or disk is out of order."""


class Unreachable(FitserveError):
    """No answer came, or only part of one."""


class Cancelled(FitserveError):
    """The job was cancelled."""


class FitserveWarning(UserWarning):
    """A frame was scored, but some of its cells or rows need a look."""


_BY_STATUS: dict[int, type[FitserveError]] = {
    401: Unauthorized,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    413: TooLarge,
    422: Invalid,
    429: Busy,
    431: TooLarge,
    502: Unavailable,
    503: Unavailable,
    504: Unavailable,
    507: Unavailable,
}


def error_of(problem: Mapping[str, Any]) -> FitserveError:
    kind = _BY_STATUS.get(problem["status"], FitserveError)
    return kind(problem["code"], problem["detail"], problem["status"])
