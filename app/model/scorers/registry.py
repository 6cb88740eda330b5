"""The kinds of scorer. A new one is a file in this package and a line here."""

from typing import Any

from app.model.scorers.base import Scorer, Sum
from app.model.scorers.grids import Grids
from app.model.scorers.layers import Layers
from app.model.scorers.trees import Trees

SCORERS: list[type[Scorer]] = [Layers, Grids, Trees, Sum]


def scorer_from_data(data: dict[str, Any]) -> Scorer:
    kind = next(kind for kind in SCORERS if kind.kind == data["kind"])
    members = [scorer_from_data(member) for member in data.get("members", ())]
    return kind.from_data(data | {"members": members})
