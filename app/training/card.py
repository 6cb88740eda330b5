"""The short description of a model that listings show."""

from app.errors import Finding
from app.model.model import Model
from app.model.scorers.layers import Layers
from app.model.terms.one_hot import OneHot
from app.model.terms.scaled import Scaled
from app.model.terms.words import Words
from app.results.cards import Card, ModelFeature, ModelLayer
from app.results.metrics import Summary
from app.training.fitting import FittedModel
from app.training.plan import Plan


def describe(plan: Plan, fitted: FittedModel, summary: Summary, findings: list[Finding]) -> Card:
    split = plan.split
    layers, hyperparameters = _describe_layers(fitted), fitted.learner.resolved()
    if plan.target.classes:
        hyperparameters.pop("family", None)
    return Card(
        task=plan.target.task,
        evaluated_on="test" if len(split.test) else "train",
        split=split.kind,
        rows=plan.counts,
        partitions=plan.whole.partitions if plan.whole else 1,
        model_type=fitted.model_type,
        target=plan.target.name,
        features=_describe_features(fitted.model),
        classes=plan.target.classes,
        positive_class=plan.target.positive_class,
        threshold=plan.threshold,
        hyperparameters=hyperparameters,
        options=plan.spec.model_dump(exclude={"hyperparameters", "name"}),
        group_by=plan.group_name,
        converged=fitted.solution.converged,
        iterations=fitted.solution.iterations,
        layers=layers,
        parameters=sum(layer["parameters"] for layer in layers) or fitted.model.scorer.size,
        example_row=_example_row(fitted.model),
        has_reference=True,
        summary=summary,
        findings=findings,
    )


def _describe_layers(fitted: FittedModel) -> list[ModelLayer]:
    layers = []
    scorer = fitted.model.scorer
    for inputs, units, activation in scorer.shapes() if isinstance(scorer, Layers) else ():
        parameters = inputs * units + (units if fitted.learner.has_intercept else 0)
        layers.append(ModelLayer(units=units, activation=activation, parameters=parameters))
    if layers:
        layers[-1]["activation"] = fitted.model.family.activation
    return layers


def _describe_features(model: Model) -> list[ModelFeature]:
    features = {x.name: ModelFeature(name=x.name, type=x.kind) for x in model.signature.features}
    for term in model.encoder.of_kind(OneHot):
        features[term.column]["levels"] = [x for x in (term.baseline, *term.levels) if x]
    return list(features.values())


def _example_row(model: Model) -> dict[str, float | str]:
    fields = {field.name: field for field in model.signature.features}
    row: dict[str, float | str] = {}
    for number in model.encoder.of_kind(Scaled):
        row[number.column] = fields[number.column].written(number.median)
    for text in model.encoder.of_kind(Words):
        row[text.column] = " ".join(text.words[:5])
    for term in model.encoder.of_kind(OneHot):
        row[term.column] = next(filter(None, [term.commonest, term.baseline, *term.levels]), "")
    if model.signature.exposure:
        row[model.signature.exposure] = 1.0
    return {name: row[name] for name in model.signature.names}
