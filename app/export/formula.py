"""A whole model as nodes: its scores, its link and its decision."""

import math
from typing import NamedTuple

from app.export.nodes import Node, apply, clipped, constant
from app.export.scorers import exp, scores
from app.export.terms import Columns
from app.model.model import Model


class Formula(NamedTuple):
    prediction: Node
    """A number, or an index into the classes. One past the last is an abstention."""
    probabilities: list[Node]


def formula_of(model: Model) -> Formula:
    columns = Columns(model)
    values = scores(model.scorer, columns)
    if model.classes is not None:
        probabilities = _probabilities(values, model.family.link)
        return Formula(_decision(probabilities, model), probabilities)
    if not model.signature.exposure:
        return Formula(_amount(values[0], model), [])
    # /predict refuses a row whose exposure isn't above 0. Here it gets no prediction.
    given = columns.numbers[model.signature.exposure]
    exposure = apply("cases", apply("is_missing", given), 0, given)
    is_bad = apply("at_least", 0, exposure)
    offset = apply("log", apply("cases", is_bad, 1, exposure))
    return Formula(apply("cases", is_bad, math.nan, _amount(values[0] + offset, model)), [])


def _amount(score: Node, model: Model) -> Node:
    amount = {"identity": score, "log": exp(score)}[model.family.link]
    return clipped(amount, *model.bounds) if model.bounds else amount


def _probabilities(values: list[Node], link: str) -> list[Node]:
    logs = {
        "softmax": values,
        "sigmoid": [constant(0), *values],
        "one_versus_rest": [_log_sigmoid(x) for x in values],
    }[link]
    largest = apply("greatest", *logs)
    powers = [exp(x - largest) for x in logs]
    total = apply("add", *powers)
    return [power / total for power in powers]


def _log_sigmoid(score: Node) -> Node:
    return apply("least", score, 0) - apply("log", exp(apply("least", score, score * -1)) + 1)


def _decision(probabilities: list[Node], model: Model) -> Node:
    positive, threshold = model.positive, model.threshold
    if positive is not None and threshold is not None:
        is_reached = apply("at_least", probabilities[positive], threshold)
        return apply("cases", is_reached, positive, 1 - positive)
    best = apply("greatest", *probabilities)
    cases = (x for i, p in enumerate(probabilities) for x in (apply("equal", p, best), constant(i)))
    chosen = apply("cases", *cases, len(probabilities))
    if threshold is None:
        return chosen
    return apply("cases", apply("at_least", best, threshold), chosen, len(probabilities))
