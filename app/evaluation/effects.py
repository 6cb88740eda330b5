"""The whole of a linear or additive model, as tables in the columns' own units."""

from collections.abc import Iterator

import numpy as np

from app.model.arrays import Floats, Label
from app.model.dates import date_text
from app.model.model import Model
from app.model.scorers.base import Sum
from app.model.scorers.basis import Axis, Knots
from app.model.scorers.grids import Grids
from app.model.scorers.layers import Layer, Layers
from app.model.terms.one_hot import OneHot
from app.model.terms.scaled import Scaled
from app.results.effects import Effect, EffectTable, Positions

_Table = tuple[Effect, Floats]
"""A term, and its values with one more axis for the output."""


def effect_table(model: Model) -> EffectTable | None:
    """None if the model isn't a sum of terms."""
    scorer = Sum.of([model.explained_scorer])
    tables: list[_Table] = []
    baseline = scorer.bias
    for member, weights in zip(scorer.members, scorer.weights, strict=True):
        if isinstance(member, Layers) and member.is_linear:
            layer = member.as_one_layer().then(Layer(weights, 0 * baseline))
            tables += _of_layer(model, layer.weights, has_slopes=model.scorer.is_linear)
            baseline = baseline + layer.bias
        elif isinstance(member, Grids):
            tables += _of_grids(model, member, member.values @ weights)
        else:
            return None
    order = {name: place for place, name in enumerate(model.signature.names)}
    tables.sort(key=lambda table: (len(table[0]["columns"]), order[table[0]["columns"][0]]))
    labels: list[Label | None] = [*model.classes] if model.classes and len(baseline) > 1 else [None]
    terms = []
    for output, label in enumerate(labels):
        for effect, values in tables:
            terms.append(effect.copy())
            terms[-1]["values"] = values[..., output].tolist()
            if label is not None:
                terms[-1]["class"] = label
    return EffectTable(link=model.family.link, baseline=baseline.tolist(), terms=terms)


def _of_layer(model: Model, weights: Floats, has_slopes: bool) -> Iterator[_Table]:
    end = 0
    for term in model.encoder.terms:
        start, end = end, end + len(term.names)
        own, effect = weights[start:end], Effect(term=term.label, columns=[term.column], values=[])
        if not isinstance(term, Scaled):
            effect["levels"] = term.level_names
            if isinstance(term, OneHot) and term.baseline is not None:
                effect["levels"] = [term.baseline or "(blank)", *term.level_names]
                own = np.vstack([np.zeros(weights.shape[1]), own])
            yield effect, own
        elif has_slopes:
            ends = np.array(term.seen or (term.median - 1, term.median + 1))
            effect["points"] = _shown(model, term, ends)
            yield effect, (ends[:, None] - term.shift) / term.scale * own


def _of_grids(model: Model, grids: Grids, values: Floats) -> Iterator[_Table]:
    for grid, start, end in zip(
        grids.grids, grids.basis.starts, grids.basis.starts[1:], strict=False
    ):
        labels, columns, positions = zip(*(_axis(model, axis) for axis in grid), strict=True)
        effect = Effect(term=" × ".join(labels), columns=list(columns), values=[])
        if len(grid) == 1:
            effect["points"] = positions[0]["points"]
        else:
            effect["axes"] = list(positions)
        yield effect, values[start:end].reshape(*(axis.size for axis in grid), -1)


def _axis(model: Model, axis: Axis) -> tuple[str, str, Positions]:
    """Its label, its column, and what lies along it."""
    encoder = model.encoder
    if isinstance(axis, Knots):
        number = encoder.of_kind(Scaled)[axis.column]
        points = _shown(model, number, axis.points * number.scale + number.shift)
        return number.label, number.column, Positions(points=points)
    term, start = encoder.term_at(int(axis.columns[0]))
    levels = ["(any other)", *(term.level_names[column - start] for column in axis.columns)]
    return term.label, term.column, Positions(levels=levels)


def _shown(model: Model, term: Scaled, points: Floats) -> list[float] | list[str]:
    field = model.signature.numbers[model.signature.places[term.column]]
    if field.kind == "date":
        return [date_text(point) for point in points.tolist()]
    return [float(f"{point:.14g}") for point in points.tolist()]  # scaling leaves rounding noise
