"""A dataclass as a part of the saved format."""

from dataclasses import fields
from typing import Any


def as_data(part: Any) -> dict[str, Any]:
    """Its own fields. `asdict` would copy every level of a category, one by one."""
    return {field.name: getattr(part, field.name) for field in fields(part)}
