"""The routes, a file for each resource."""

from typing import Any

from fastapi import APIRouter


class Router(APIRouter):
    """Leaves out of a reply the fields that don't apply, such as a regression's `auc`."""

    def add_api_route(self, *args: Any, **kwargs: Any) -> None:
        kwargs["response_model_exclude_unset"] = True
        super().add_api_route(*args, **kwargs)
