"""Train models on a fitserve server, and predict with them there or here."""

from fitserve.client import Client
from fitserve.errors import (
    Busy,
    Cancelled,
    Conflict,
    FitserveError,
    FitserveWarning,
    Forbidden,
    Invalid,
    NotFound,
    TooLarge,
    Unauthorized,
    Unavailable,
    Unreachable,
)
from fitserve.job import Job
from fitserve.local import LocalModel, load
from fitserve.model import Model

__all__ = [
    "Busy",
    "Cancelled",
    "Client",
    "Conflict",
    "FitserveError",
    "FitserveWarning",
    "Forbidden",
    "Invalid",
    "Job",
    "LocalModel",
    "Model",
    "NotFound",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
    "Unreachable",
    "load",
]
