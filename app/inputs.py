"""Options as a user sends them: their base class, their JSON, and the wording of their errors."""

import json
import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from app.errors import Invalid, quoted, suggestion

T = TypeVar("T", bound="Options")
MOST_DEPTH = 32
Threshold = Annotated[float, Field(ge=0, le=1)]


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
    if error["type"] == "extra_forbidden":
        return f"The {kind} {quoted(name)} has no part {quoted(error['loc'][-1])}. Remove it."
    if error["type"] == "missing" and len(error["loc"]) <= 2 and error["loc"][-1] == name:
        return f"The {kind} {quoted(name)} is required."
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    # Pydantic writes a bound such as 1e-100 out in full.
    reason = re.sub(r"0\.0{6}\d+|\b\d0{12,}\b", lambda bound: f"{float(bound[0]):g}", reason)
    return f"The {kind} {quoted(name)} can't take {quoted(error['input'])}: {reason}."


class NotFinite:
    """NaN, Infinity or 1e999 in a request, kept until its row and column can be named."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text


def parse_json(text: bytes | str, what: str = "The body", in_rows: bool = False) -> Any:
    """`in_rows` leaves NaN and the like for the row reader, which can name their place."""

    def number(digits: str) -> float | NotFinite:
        if math.isfinite(value := float(digits)):
            return value
        if in_rows:
            return NotFinite(digits)
        raise ValueError(f"{digits[:30]} is no finite number")

    try:
        parsed = json.loads(text, parse_constant=number, parse_float=number)
        json.dumps(parsed, ensure_ascii=False, default=repr).encode()  # refuses lone surrogates
    except ValueError as error:
        raise Invalid("invalid_json", f"{what} isn't valid JSON: {error}.") from None
    except RecursionError:
        raise too_deep(what) from None
    level = [[parsed]]
    for _ in range(MOST_DEPTH + 1):
        parts = (each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [x for part in parts for x in part if type(x) in (list, dict)]):
            return parsed
    raise too_deep(what)


def too_deep(what: str = "The body") -> Invalid:
    return Invalid("invalid_json", f"{what} is nested over {MOST_DEPTH} deep. Flatten it.")


def parse_options(body: bytes, kind: type[T], in_rows: bool = False) -> T:
    if not body:
        raise Invalid("invalid_json", "The body is empty. Send a JSON object.")
    if not isinstance(given := parse_json(body, in_rows=in_rows), dict):
        raise Invalid("invalid_json", "The body must be a JSON object.")
    return kind.parse(given)


def from_form(fields: Mapping[str, list[str]], kind: type[T]) -> T:
    """An empty field counts as absent."""
    given = {name: [text for text in texts if text] for name, texts in fields.items()}
    return kind.parse({name: _field(name, texts, kind) for name, texts in given.items() if texts})


def container_of(kind: type[Options], name: str) -> type | None:
    """`list` or `dict`, if the field is one."""
    annotation = field.annotation if (field := kind.model_fields.get(name)) else None
    origins = {get_origin(each) for each in (annotation, *get_args(annotation))}
    return next((each for each in (dict, list) if each in origins), None)


def _field(name: str, texts: list[str], kind: type[Options]) -> Any:
    container = container_of(kind, name)
    if container is list:
        return [item for text in texts for item in _items(name, text)]
    if len(set(texts)) > 1:
        raise Invalid("invalid_field", f"The field {quoted(name)} is given twice. Send it once.")
    return parse_json(texts[0], f"The field {quoted(name)}") if container else texts[0]


def _items(name: str, text: str) -> list[Any]:
    if text.lstrip().startswith("["):
        return list(parse_json(text, f"The field {quoted(name)}"))
    return [item.strip() for item in text.split(",") if item.strip()]
