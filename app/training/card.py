"""The short description of a model that listings show."""

from app.errors import Finding
from app.model.dates import date_text
from app.model.encoder import Feature
from app.results.cards import Card, ModelFeature, ModelLayer
from app.results.metrics import RowCounts, Summary
from app.training.fitting import FittedModel
from app.training.plan import Plan


def describe(plan: Plan, fitted: FittedModel, summary: Summary, findings: list[Finding]) -> Card:
    split = plan.split
    features = fitted.model.encoder.features
    layers = _describe_layers(fitted)
    return Card(
        task=plan.target.task,
        evaluated_on="test" if len(split.test) else "train",
        split=split.kind,
        rows=RowCounts(train=len(split.train), test=len(split.test), dropped=plan.dropped),
        model_type=plan.model_type,
        target=plan.target.name,
        features=[_describe_feature(feature) for feature in features],
        classes=plan.target.classes,
        positive_class=plan.target.positive_class,
        threshold=plan.threshold,
        hyperparameters=fitted.learner.resolved(),
        options=plan.spec.model_dump(exclude={"hyperparameters", "name"}),
        group_by=plan.group_name,
        converged=fitted.solution.converged,
        iterations=fitted.solution.iterations,
        layers=layers,
        parameters=sum(layer["parameters"] for layer in layers),
        example_row={feature.name: _typical(feature) for feature in features},
        summary=summary,
        findings=findings,
    )


def _describe_layers(fitted: FittedModel) -> list[ModelLayer]:
    layers = []
    for inputs, units, activation in fitted.model.scorer.shapes():
        parameters = inputs * units + (units if fitted.learner.has_intercept else 0)
        layers.append(ModelLayer(units=units, activation=activation, parameters=parameters))
    if layers:
        layers[-1]["activation"] = fitted.model.family.activation
    return layers


def _describe_feature(feature: Feature) -> ModelFeature:
    described = ModelFeature(name=feature.name, type=feature.type)
    if feature.type == "category":
        described["levels"] = [level for level in (feature.baseline, *feature.levels) if level]
    return described


def _typical(feature: Feature) -> float | str:
    if isinstance(feature.typical, str):
        return feature.typical or next(filter(None, [feature.baseline, *feature.levels]), "")
    return date_text(feature.typical) if feature.type == "date" else feature.typical
