"""The base of every set of options that a user sends, and the wording of its errors."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from app.errors import Invalid, quoted, suggestion


class Options(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
    )

    def part(self, kind: type["Options"]) -> dict[str, Any]:
        """The fields that were given and belong to `kind`."""
        return self.model_dump(include=set(kind.model_fields), exclude_unset=True)

    @classmethod
    def parse(cls, given: Mapping[str, Any], kind: str = "field") -> Self:
        """Validate `given`, where null counts as absent."""
        try:
            return cls.model_validate({k: v for k, v in given.items() if v is not None})
        except ValidationError as error:
            for name in given:
                if name not in cls.model_fields:
                    hint = suggestion(name, cls.model_fields)
                    detail = f"There is no {kind} {quoted(name)}. {hint}"
                    raise Invalid(f"unknown_{kind}", detail) from None
            raise Invalid(f"invalid_{kind}", explain(error.errors()[0], kind)) from None


def explain(error: Mapping[str, Any], kind: str) -> str:
    name = next((part for part in error["loc"] if part not in ("query", "path", "header")), "")
    if error["type"] == "missing" and len(error["loc"]) <= 2 and error["loc"][-1] == name:
        return f"The {kind} {quoted(name)} is required."
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"The {kind} {quoted(name)} can't take {quoted(error['input'])}: {reason}."
