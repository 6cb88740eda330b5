"""The settings that a retrained model takes over, so that it can stand in for its base."""

from typing import Any

from app.model.fields import CategoryField
from app.model.names import match_names
from app.model.signature import Signature
from app.results.cards import Card

Fields = dict[str, Any]
_OF_A_MODEL_TYPE = ("hyperparameters", "search", "scoring")
_OF_A_TARGET = (*_OF_A_MODEL_TYPE, "task", "stratify")
SPLIT_FIELDS = ("target", "group_by", "split_by")
"""With another value of one of these, the base's held-out rows mean nothing."""
DRAWING_FIELDS = ("test_size", "random_state", "stratify")
"""These apply to new rows, or to all if there are none."""


def base_spec(asked: Fields, card: Card, signature: Signature) -> Fields:
    """What its job `asked`, and what training then chose by itself.

    The threshold and the positive class pass on as they do to any next version.
    """
    spec = {k: v for k, v in asked.items() if k not in ("threshold", "positive_class", "exclude")}
    dates = [found["columns"][0] for found in card["findings"] if found["code"] == "time_order"]
    chosen = {
        "task": card["task"],
        "features": [name for name in signature.names if name != signature.exposure],
        "group_by": card["group_by"] or "none",
        "split_by": asked.get("split_by") or next(iter(dates), "none"),
    }
    return spec | chosen


def overridden(base: Fields, given: Fields) -> Fields:
    """Without what the given fields would clash with."""
    spec = dict(base)
    outdated: tuple[str, ...] = _OF_A_TARGET if changes(base, given, "target") else ()
    if changes({"model_type": "auto"} | base, given, "model_type"):
        outdated += _OF_A_MODEL_TYPE
    for name in outdated:
        spec.pop(name, None)
    for name, rival in (("hyperparameters", "search"), ("search", "hyperparameters")):
        if name in spec:
            spec[name] = {k: v for k, v in spec[name].items() if k not in given.get(rival, ())}
    if not (spec | given).get("search"):
        spec.pop("scoring", None)
    roles = [
        given[x] for x in ("target", "weight", "exposure", "group_by") if changes(base, given, x)
    ]
    taken = match_names([*roles, *given.get("exclude", ())], spec["features"]).values()
    spec["features"] = [name for name in spec["features"] if name not in taken]
    return spec | given


def changes(base: Fields, given: Fields, name: str) -> bool:
    return name in given and given[name] != base.get(name)


def column_types(signature: Signature) -> dict[str, str]:
    """But for numbers that name things, whose spellings a category would keep apart."""
    fields = signature.features
    return {x.name: x.kind for x in fields if not (isinstance(x, CategoryField) and x.decimal)}
