"""The base of every result. A field that doesn't apply is absent, and one without a value null."""

from typing import Annotated, Any, Generic, TypeVar

from pydantic import Field, TypeAdapter, with_config
from typing_extensions import TypedDict, is_typeddict

T = TypeVar("T")
ModelRef = Annotated[str, Field(examples=["churn:1"])]


def _inherit_descriptions(schema: dict[str, Any], kind: Any) -> None:
    """pydantic reads a TypedDict's own docstrings, but not those of its bases."""
    for base in filter(is_typeddict, kind.__orig_bases__):
        for name, field in TypeAdapter(base).json_schema()["properties"].items():
            if "description" in field:
                schema["properties"][name].setdefault("description", field["description"])


@with_config(use_attribute_docstrings=True, json_schema_extra=_inherit_descriptions)
class Result(TypedDict):
    pass


class Listing(Result, Generic[T]):
    items: list[T]
    """Newest first."""
    next: str | None
    """Send it as `cursor` for the next page. `null` on the last."""
