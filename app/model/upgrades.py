"""Older saved models, brought to today's format as they load. Nothing else knows their shape."""

import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from app.errors import Conflict
from app.model.labels import label_text, no_label_words

FORMAT = 2
Data = dict[str, Any]


def upgraded(data: Data, card: Mapping[str, Any]) -> Data:
    if data["format"] > FORMAT:
        detail = f"This model has format {data['format']}, from a newer release. Upgrade fitserve."
        raise Conflict("newer_format", detail)
    while data["format"] < FORMAT:
        data = _UPGRADES[data["format"]](data, card)
    return data


def _from_format_1(old: Data, card: Mapping[str, Any]) -> Data:
    """It had one record for each feature, of both its field and its terms."""

    def field(name: str, kind: str, spelling: Data, levels: list[str]) -> Data:
        common = {"kind": kind, "name": name, "na_values": tuple(spelling["na_values"])}
        if kind == "number":
            return common | {"decimal": spelling["decimal"]}
        if kind == "date":
            dates = {"order": spelling["date_order"], "serial": spelling["serial_dates"]}
            return common | dates | {"first_year": spelling["first_year"], "zone": None}
        levels = [level for level in levels if level]
        decimal = spelling["decimal"] if levels and all(map(_is_number, levels)) else None
        return common | {"levels": tuple(levels), "decimal": decimal, "numbers_by_value": True}

    features, terms = [], []
    for feature in old["encoder"]:
        levels = [feature["baseline"], *feature["levels"], *feature["pooled"]]
        features.append(field(feature["name"], feature["type"], feature["spelling"], levels))
        if feature["type"] == "number":
            features[-1]["largest"] = feature["largest"]
    for feature in sorted(old["encoder"], key=lambda feature: feature["type"] == "category"):
        if feature["type"] == "category":
            levels_kept = {part: feature[part] for part in ("levels", "baseline", "pooled")}
            own = [{"kind": "one_hot", "commonest": feature["typical"], **levels_kept}]
        else:
            scaling = {part: feature[part] for part in ("fill", "shift", "scale")}
            own = [{"kind": "scaled", "median": feature["typical"], **scaling}]
        if feature["flag_missing"]:
            own.append({"kind": "missing_flag"})
        for unit in ("month", "weekday"):
            if kept := feature[f"{unit}s"]:
                own.append(
                    {"kind": "calendar", "unit": unit, "kept": kept, "fill": feature["fill"]}
                )
        terms += [term | {"column": feature["name"]} for term in own]
    labels = [label_text(label) for label in old["classes"] or ()]
    target = field(old["target"], "category" if labels else "number", old["spelling"], labels)
    if labels:
        target["na_values"] += no_label_words(labels)
    group = {"kind": "code", "name": card["group_by"]} if card.get("group_by") else None
    is_network = old["means"] is None  # which kept no average row
    return {
        "format": 2,
        "signature": {
            "features": features,
            "target": target,
            "group": group,
            "headerless_width": old["headerless_width"],
            "weight": None,
            "exposure": None,
        },
        "terms": terms,
        "scorer": {
            "kind": "layers",
            "layers": old["layers"],
            "is_linear": not is_network,
        },
        **{name: old[name] for name in ("link", "classes", "positive", "threshold")},
        "means": np.zeros(len(old["layers"][0]["weights"])) if is_network else old["means"],
        "errors": None,
        "reference": None,
        "bounds": None,
        "power": None,
        "spread": old["spread"],
    }


def _is_number(level: str) -> bool:
    """Whether it is plainly a number, of which a double loses no digit."""
    is_plain = re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d\d?)?", level, re.ASCII)
    return bool(is_plain) and Decimal(level) == Decimal(repr(float(level)))


_UPGRADES: dict[int, Callable[[Data, Mapping[str, Any]], Data]] = {1: _from_format_1}
