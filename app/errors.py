"""What goes wrong, and what a user should know, in words that they can act on."""

import difflib
import errno
import logging
import os
import re
from collections.abc import Iterable
from traceback import format_exception

from typing_extensions import TypedDict

_DISK_FAULTS = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EIO, errno.ESTALE, errno.ENOTDIR)
_SYSTEM_FAULTS = (*_DISK_FAULTS, errno.EMFILE, errno.ENFILE)


class FitserveError(Exception):
    status = 500

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code, self.detail = code, detail

    def __str__(self) -> str:
        return self.detail


class Unauthorized(FitserveError):
    status = 401


class Forbidden(FitserveError):
    status = 403


class NotFound(FitserveError):
    status = 404


class Conflict(FitserveError):
    status = 409


class TimedOut(FitserveError):
    status = 408


class HeadersTooLarge(FitserveError):
    status = 431


class TooLarge(FitserveError):
    status = 413


class Invalid(FitserveError):
    status = 422


class Unavailable(FitserveError):
    status = 503


class OutOfSpace(FitserveError):
    status = 507


class QueueFull(FitserveError):
    status = 429


def frames(error: BaseException) -> str:
    """An error's type and where it arose, without its text, which may quote a user's row."""
    places = re.findall(r'File "[^"\n]+", line \d+, in [\w<>]+', "".join(format_exception(error)))
    return "\n".join([type(error).__name__, *places])


def system_fault(error: BaseException) -> Unavailable | None:
    """If the system refused the use of a file, its reason. The path is only logged."""
    if not (isinstance(error, OSError) and error.errno in _SYSTEM_FAULTS):
        return None
    reason = os.strerror(error.errno)
    logging.getLogger(__name__).warning("%s: %s", reason, error.filename)
    return Unavailable("store_unavailable", f"The server can't use its files: {reason}.")


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def as_fitserve_error(error: BaseException) -> FitserveError:
    """What to tell a user of any failure. An unexpected one is logged, and its text withheld."""
    if isinstance(error, FitserveError):
        return error
    if is_disk_full(error):
        return OutOfSpace("disk_full", "The server's disk is full. Free some space and try again.")
    if fault := system_fault(error):
        return fault
    logging.getLogger(__name__).error("Unexpected failure: %s", frames(error))
    detail = f"fitserve failed unexpectedly ({type(error).__name__}). The server's log has more."
    return FitserveError("internal_error", detail)


class Finding(TypedDict):
    """Something that the user should know about their data or fit."""

    code: str
    message: str
    columns: list[str]


def finding(code: str, message: str, columns: Iterable[str] = ()) -> Finding:
    return {"code": code, "message": message, "columns": list(columns)}


def quoted(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 80 else text[:76] + "…" + text[-1]


def listed(values: Iterable[object], most: int = 12) -> str:
    items = list(values)
    shown = ", ".join(map(quoted, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or all of them if none is near."""
    by_folded = {choice.casefold(): choice for choice in valid}
    near = difflib.get_close_matches(name[:100].casefold(), by_folded, n=1)
    if near:
        return f"Did you mean {quoted(by_folded[near[0]])}?"
    return f"Choose from {listed(by_folded.values(), 30)}."
