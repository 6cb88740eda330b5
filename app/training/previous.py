"""What a name's next version keeps from its last one."""

from typing import NamedTuple, Self

from app.errors import Finding, finding
from app.model.arrays import Label
from app.results.cards import Card


class Previous(NamedTuple):
    target: str | None = None
    classes: list[Label] | None = None
    positive_class: Label | None = None
    threshold: float | None = None

    @classmethod
    def of(cls, card: Card) -> Self:
        return cls(card["target"], card["classes"], card["positive_class"], card["threshold"])

    def passed_on(self, to: "Previous", findings: list[Finding]) -> float | None:
        """Its threshold, if the user set one and it means the same for the new version."""
        if self.threshold == to.threshold or self._replace(threshold=to.threshold) != to:
            return to.threshold
        message = f"The threshold is {self.threshold:g}, as in this model's last version."
        findings.append(finding("inherited_threshold", f"{message} Send threshold to change it."))
        return self.threshold
