"""The short description of a model that listings show."""

from typing import Any

from app.model.dates import date_text
from app.model.encoder import Feature
from app.training.fitting import FittedModel
from app.training.plan import Plan


def describe(plan: Plan, fitted: FittedModel) -> dict[str, Any]:
    features = fitted.model.encoder.features
    return {
        "model_type": plan.model_type,
        "target": plan.target.name,
        "features": [_describe_feature(feature) for feature in features],
        "classes": plan.target.classes,
        "positive_class": plan.target.positive_class,
        "threshold": plan.threshold,
        "hyperparameters": fitted.learner.resolved(),
        "options": plan.spec.model_dump(exclude={"hyperparameters", "name"}),
        "group_by": plan.group_name,
        "converged": fitted.solution.converged,
        "iterations": fitted.solution.iterations,
        "layers": (layers := _describe_layers(fitted)),
        "parameters": sum(layer["parameters"] for layer in layers),
        "example_row": {feature.name: _typical(feature) for feature in features},
    }


def _describe_layers(fitted: FittedModel) -> list[dict[str, Any]]:
    layers: list[dict[str, Any]] = []
    for inputs, units, activation in fitted.model.scorer.shapes():
        parameters = inputs * units + (units if fitted.learner.has_intercept else 0)
        layers.append({"units": units, "activation": activation, "parameters": parameters})
    if layers:
        layers[-1]["activation"] = fitted.model.family.activation
    return layers


def _describe_feature(feature: Feature) -> dict[str, Any]:
    levels = [level for level in (feature.baseline, *feature.levels) if level]
    described: dict[str, Any] = {"name": feature.name, "type": feature.type}
    return described | ({"levels": levels} if feature.type == "category" else {})


def _typical(feature: Feature) -> float | str:
    if isinstance(feature.typical, str):
        return feature.typical or next(filter(None, [feature.baseline, *feature.levels]), "")
    return date_text(feature.typical) if feature.type == "date" else feature.typical
