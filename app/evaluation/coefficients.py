"""A linear model's weights, in the columns' own units."""

from typing import Any

import numpy as np

from app.model.arrays import Floats
from app.model.encoder import Encoder
from app.model.model import Model


def own_units(encoder: Encoder, parameters: Floats) -> Floats:
    """Undo the scaling of [intercept and matrix columns, ...]. The map is linear."""
    result = parameters.copy()
    numbers = result[1 : 1 + len(encoder.numbers)]
    numbers /= encoder.scale[:, None]
    result[0] -= encoder.shift @ numbers
    return result


def coefficient_table(model: Model, has_intercept: bool, unseen: list[int]) -> dict[str, Any]:
    encoder, layer = model.encoder, model.network.layers[0]
    estimates = own_units(encoder, np.vstack([layer.bias, layer.weights]))
    if len(layer.bias) == 1 and model.positive == 0:
        estimates = 0 - estimates
    place = {feature.name: i for i, feature in enumerate(encoder.features)}
    order = sorted(range(encoder.width), key=lambda i: place[encoder.owners[i]])
    rows = [0] * has_intercept + [i + 1 for i in order]
    names, columns = ["intercept", *encoder.terms], [None, *encoder.owners]
    terms = []
    for output in range(len(layer.bias)):
        label = {"class": model.classes[output]} if model.classes and len(layer.bias) > 1 else {}
        if not (label and output in unseen):
            terms += [
                {"term": names[i], "column": columns[i], "estimate": float(estimates[i, output])}
                | label
                for i in rows
            ]
    return {"terms": terms}
