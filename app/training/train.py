"""The one function from a plan to a model and all that is known about it."""

from dataclasses import dataclass
from typing import Any

from app.evaluation.coefficients import coefficient_table
from app.model.dates import date_text
from app.model.encoder import Feature
from app.model.model import FORMAT, Model
from app.training.findings import fit_findings
from app.training.fitting import Fitted, fit_rows, score_rows
from app.training.plan import Plan
from app.training.progress import Progress


@dataclass
class Trained:
    model: Model
    card: dict[str, Any]
    """The short description that listings show."""
    report: dict[str, Any]
    """The held-out scores and the long tables."""


def train(plan: Plan, progress: Progress) -> Trained:
    split, target = plan.split, plan.target
    fitted = fit_rows(plan, plan.learner(), split.train, progress)
    progress.enter("evaluating", 0.9, 1)
    if len(split.test):
        scored = score_rows(plan, fitted.model, split.test)
    else:
        scored = score_rows(plan, fitted.model, split.train, fitted.problem.matrix)
    context = {
        "task": target.task,
        "evaluated_on": "test" if len(split.test) else "train",
        "split": split.kind,
        "rows": {"train": len(split.train), "test": len(split.test), "dropped": plan.dropped},
    }
    summary: dict[str, Any] = scored.scores(plan.threshold)
    if target.positive is not None:
        summary["positive_class"] = target.positive_class
    card = context | _describe(plan, fitted)
    card |= {"summary": summary, "findings": [*plan.findings, *fit_findings(plan, fitted)]}
    report = {
        "format": FORMAT,
        "context": context,
        "truth": scored.truth,
        "outputs": scored.outputs,
        "history": fitted.fit.history,
    }
    if fitted.learner.is_linear:
        report["coefficients"] = coefficient_table(
            fitted.model, fitted.learner.has_intercept, fitted.unseen_classes
        )
    return Trained(fitted.model, card, report)


def _describe(plan: Plan, fitted: Fitted) -> dict[str, Any]:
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
        "converged": fitted.fit.converged,
        "iterations": fitted.fit.iterations,
        "layers": (layers := _describe_layers(fitted)),
        "parameters": sum(layer["parameters"] for layer in layers),
        "example_row": {feature.name: _typical(feature) for feature in features},
    }


def _describe_layers(fitted: Fitted) -> list[dict[str, Any]]:
    network, learner = fitted.model.network, fitted.learner
    layers = network.layers[:1] if learner.is_linear else network.layers
    link = {"identity": "linear", "one_versus_rest": "sigmoid"}.get(network.link, network.link)
    return [
        {
            "units": len(layer.bias),
            "activation": link if layer is layers[-1] else layer.activation,
            "parameters": layer.weights.size + len(layer.bias) * learner.has_intercept,
        }
        for layer in layers
    ]


def _describe_feature(feature: Feature) -> dict[str, Any]:
    levels = [level for level in (feature.baseline, *feature.levels) if level]
    described: dict[str, Any] = {"name": feature.name, "type": feature.type}
    return described | ({"levels": levels} if feature.type == "category" else {})


def _typical(feature: Feature) -> float | str:
    if isinstance(feature.typical, str):
        return feature.typical or next(filter(None, [feature.baseline, *feature.levels]), "")
    return date_text(feature.typical) if feature.type == "date" else feature.typical
