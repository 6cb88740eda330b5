"""A model's plots. Only this module is safe to import without loading Matplotlib."""

from typing import Literal, get_args

from app.results.cards import Card

Kind = Literal[
    "roc", "pr", "confusion", "calibration", "residuals", "learning", "coefficients", "features"
]


def why_absent(kind: str, card: Card) -> str | None:
    if kind in ("roc", "pr", "confusion", "calibration") and card["classes"] is None:
        return "it predicts a number"
    if kind in ("roc", "pr") and card["summary"]["auc"] is None:
        return "its held-out rows have only one class"
    if kind == "residuals" and card["classes"] is not None:
        return "it predicts classes"
    if kind == "learning" and "epochs" not in card["hyperparameters"]:
        return "it wasn't trained by a gradient solver"
    if kind == "coefficients" and "hidden_layers" in card["hyperparameters"]:
        return "it is not a linear model"
    return None


def available(card: Card) -> list[str]:
    return [kind for kind in get_args(Kind) if not why_absent(kind, card)]
