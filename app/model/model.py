"""A model and its saved form: a dict of numpy arrays and plain values."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

from app.errors import Conflict
from app.model.arrays import Floats, Ints, Label, Matrix
from app.model.encoder import Encoder
from app.model.families import FAMILIES, Family
from app.model.scorers import Layers, Scorer
from app.model.values import Spelling

FORMAT = 1
ABSTAIN = -1


@dataclass(frozen=True)
class Model:
    target: str
    encoder: Encoder
    scorer: Scorer
    family: Family
    classes: list[Label] | None = None
    positive: int | None = None
    """The positive class's place in `classes`, where there are two."""
    threshold: float | None = None
    spelling: Spelling = field(default_factory=Spelling)
    """The target column's."""
    headerless_width: int | None = None
    """The columns of a training file that had no names, by which they were known by place."""
    means: Floats | None = None
    """A linear model's average training row, which explanations start from."""
    spread: dict[str, Any] | None = None
    """What prediction intervals need, where they are valid."""

    def outputs(self, matrix: Matrix) -> Floats:
        """[row, class] probabilities, or [row, 1] predictions."""
        return self.family.outputs(self.scorer.scores(matrix))

    def to_data(self) -> dict[str, Any]:
        data = {part.name: getattr(self, part.name) for part in fields(self)}
        del data["scorer"], data["family"]
        return data | {
            "format": FORMAT,
            "encoder": self.encoder.to_data(),
            "spelling": asdict(self.spelling),
            "layers": self.scorer.to_data()["layers"],
            "link": self.family.link,
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Model":
        data = dict(data)
        if (found := data.pop("format")) != FORMAT:
            detail = f"This model has format {found}, from a newer release. Upgrade fitserve."
            raise Conflict("newer_format", detail)
        is_linear = data["means"] is not None
        scorer = Layers.from_data({"layers": data.pop("layers"), "is_linear": is_linear})
        family = FAMILIES[data.pop("link")]
        encoder, spelling = Encoder.from_data(data.pop("encoder")), Spelling(**data.pop("spelling"))
        return cls(encoder=encoder, scorer=scorer, family=family, spelling=spelling, **data)


def decide(probabilities: Floats, positive: int | None, threshold: float | None) -> Ints:
    """Each row's class as an index, or ABSTAIN where the likeliest of several falls short."""
    if positive is not None and threshold is not None:
        reached = probabilities[:, positive] >= threshold
        return (reached if positive else ~reached).astype(np.intp)
    chosen: Ints = probabilities.argmax(axis=1)
    if threshold is not None:
        chosen[probabilities.max(axis=1) < threshold] = ABSTAIN
    return chosen
