"""The hyperparameters that say how a number varies around its mean."""

from typing import Literal

from pydantic import Field

from app.errors import Invalid, quoted
from app.learners.base import Learner, TrainingSet
from app.model.arrays import Truth
from app.model.families import GAMMA, POISSON, Family, Tweedie


class FamilyChoice(Learner):
    family: Literal["gaussian", "poisson", "gamma", "tweedie"] = "gaussian"
    """`poisson` for counts, `gamma` for positive amounts, `tweedie` for amounts that are often 0.
    These three have a log link. With `exposure`, the default is `poisson`."""
    power: float = Field(1.5, ge=1, le=5)
    """Of `tweedie`, whose variance grows as the mean to this power. From 2 on, no target is 0."""

    @property
    def log_family(self) -> Tweedie | None:
        families = {"poisson": POISSON, "gamma": GAMMA, "tweedie": Tweedie(self.power)}
        return families.get(self.family)

    def ignored(self) -> dict[str, str]:
        ignored = super().ignored()
        if self.family != "tweedie":
            ignored["power"] = "unless family is 'tweedie'"
        return ignored

    def family_for(self, data: TrainingSet) -> Family:
        """Also for classes, whose family is the usual one."""
        self.check_target(data.target, has_classes=data.class_count > 0)
        return self.log_family or data.usual_family(data.outputs)

    def check_target(self, values: Truth, has_classes: bool) -> None:
        if not (family := self.log_family):
            return
        name, lowest = quoted(self.family), float(values.min())
        if has_classes:
            detail = f"The family {name} is for a number, and the target has classes."
            raise Invalid("ignored_hyperparameter", f"{detail} Remove it, or set task=regression.")
        if not family.admits(lowest):
            needs = "above 0" if family.power >= 2 else "of 0 or more"
            other = "'gaussian'" if lowest else "'tweedie' with a power below 2"
            raise Invalid(
                "invalid_target",
                f"The family {name} needs a target {needs}, and the lowest is {lowest:g}. "
                f"Mend such rows, or use the family {other}.",
            )
        if not values.any():
            detail = f"The family {name} needs a target above 0 in some training row."
            raise Invalid("invalid_target", f"{detail} Add rows, or change the split.")
