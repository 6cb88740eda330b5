"""The routes, a file for each resource."""

from typing import Annotated

from fastapi import Query

Limit = Annotated[int, Query(ge=1, le=1000, description="How many items a page holds.")]
Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]
