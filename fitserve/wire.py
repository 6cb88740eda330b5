"""Python values as they travel: in JSON, in a form, and in a path."""

import json
import math
from collections.abc import Iterable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from fitserve.errors import Invalid
from fitserve.options import Json

_LISTS, _OBJECTS = ("features", "exclude"), ("hyperparameters", "search")


def plain(value: Any) -> Any:
    """As JSON can hold it. NaN, NaT and NA become null."""
    kind = type(value).__name__  # by name, so as to import neither numpy nor pandas
    if value is None or kind in ("NAType", "NaTType"):
        return None
    if kind in ("datetime64", "timedelta64"):
        return plain(value.astype(f"{kind}[us]").item())
    if kind == "float32":
        value = float(str(value))  # 0.1 stays 0.1, as it does in a file
    if isinstance(value, Decimal):
        value = int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, float):
        return None if math.isnan(value) else float(value)
    if isinstance(value, str | int):
        return value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Mapping):
        return {str(name): plain(each) for name, each in value.items()}
    if isinstance(value, Iterable):
        return [plain(each) for each in value]
    return plain(value.item()) if hasattr(value, "item") else str(value)


def given(fields: Mapping[str, Any]) -> Json:
    return {name: plain(value) for name, value in fields.items() if value is not None}


def as_form(fields: Mapping[str, Any]) -> dict[str, str]:
    return {name: x if isinstance(x, str) else json.dumps(x) for name, x in given(fields).items()}


def as_job(fields: Mapping[str, Any]) -> Json:
    """Training fields for a JSON body, where text is read as it would be in a form."""
    body = {name: value for name, value in given(fields).items() if value != ""}
    for name in (*_LISTS, *_OBJECTS):
        if not isinstance(text := body.get(name), str):
            continue
        if name in _LISTS and not text.lstrip().startswith("["):
            body[name] = [item.strip() for item in text.split(",") if item.strip()]
            continue
        try:
            body[name] = json.loads(text)
        except ValueError as error:
            detail = f"The field {name!r} isn't valid JSON: {error}."
            raise Invalid("invalid_json", detail) from None
    return body


def route(*parts: str) -> str:
    """A path, in which no name can lead to another route."""
    for part in parts:
        if "/" in part or not part.strip("."):
            raise Invalid("invalid_field", f"{part!r} can't be a name or an id. Check it.")
    return "".join(f"/{quote(part, safe=':')}" for part in parts)
