"""A model's plots. Only this module is safe to import without loading Matplotlib."""

from typing import Literal, get_args

from app.results.cards import Card

Kind = Literal[
    "roc",
    "pr",
    "confusion",
    "calibration",
    "residuals",
    "learning",
    "coefficients",
    "features",
    "effects",
    "drift",
]


def why_absent(kind: str, card: Card) -> str | None:
    has_trees = card["model_type"] in ("trees", "blend")
    if kind in ("roc", "pr", "confusion", "calibration") and card["classes"] is None:
        return "it predicts a number"
    if kind in ("roc", "pr") and card["summary"]["auc"] is None:
        return "its held-out rows have only one class"
    if kind == "residuals" and card["classes"] is not None:
        return "it predicts classes"
    if kind == "learning" and not ("epochs" in card["hyperparameters"] or has_trees):
        return "it has neither trees nor a gradient solver"
    if kind == "coefficients" and (has_trees or card["model_type"] in ("mlp", "additive")):
        return "it is not a linear model"
    if kind == "effects" and (has_trees or card["model_type"] == "mlp"):
        return "it is no sum of effects"
    if kind == "drift" and not card.get("has_reference"):
        return "its release kept nothing to measure drift against; retrain it"
    return None


def available(card: Card) -> list[str]:
    return [kind for kind in get_args(Kind) if not why_absent(kind, card)]
