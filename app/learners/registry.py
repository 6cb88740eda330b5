"""The model types. A new one is a file in this package and a line here."""

from typing import Any

from app.errors import Invalid, listed, quoted, suggestion
from app.learners.additive import Additive
from app.learners.base import Learner
from app.learners.linear import Linear
from app.learners.logistic import Logistic, Softmax
from app.learners.mlp import Mlp
from app.learners.svm import Svm
from app.learners.trees import BoostedTrees

LEARNERS: dict[str, type[Learner]] = {
    "linear": Linear,
    "logistic": Logistic,
    "softmax": Softmax,
    "svm": Svm,
    "mlp": Mlp,
    "additive": Additive,
    "trees": BoostedTrees,
}


def check_names(given: dict[str, Any]) -> None:
    """Refuse a hyperparameter that no model type has."""
    known = {name: None for learner in LEARNERS.values() for name in learner.model_fields}
    for name in given:
        if name not in known:
            detail = f"There is no hyperparameter {quoted(name)}. {suggestion(name, known)}"
            raise Invalid("unknown_hyperparameter", detail)


def make_learner(model_type: str, given: dict[str, Any]) -> Learner:
    learner = LEARNERS[model_type]
    for name in given:
        owners = [kind for kind, other in LEARNERS.items() if name in other.model_fields]
        if owners and model_type not in owners:
            raise Invalid(
                "ignored_hyperparameter",
                f"The hyperparameter {quoted(name)} belongs to {listed(owners)}, and this model is "
                f"{quoted(model_type)}. {suggestion(name, learner.model_fields)}",
            )
    return learner.parse(given, "hyperparameter")
