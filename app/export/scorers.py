"""A model's scorer as nodes."""

from functools import cache, reduce
from itertools import product
from operator import mul

import numpy as np

from app.export.nodes import Node, Split, apply, clipped, constant, lookup, weighted
from app.export.terms import Columns
from app.model.arrays import Floats
from app.model.scorers.base import Scorer, Sum
from app.model.scorers.basis import Axis, Levels
from app.model.scorers.forest import Forest
from app.model.scorers.grids import Grids
from app.model.scorers.layers import Activation, Layers
from app.model.scorers.trees import Trees

_LARGEST_LOG = 300


def exp(exponent: Node) -> Node:
    """Never 0 or infinite, which Postgres takes for errors."""
    return apply("exp", clipped(exponent, -_LARGEST_LOG, _LARGEST_LOG))


def scores(scorer: Scorer, columns: Columns) -> list[Node]:
    """One for each output."""
    if isinstance(scorer, Layers):
        return _layers(scorer, columns)
    if isinstance(scorer, Grids):
        return _grids(scorer, columns)
    if isinstance(scorer, Trees):
        return _trees(scorer, columns)
    assert isinstance(scorer, Sum)
    members = [score for member in scorer.members for score in scores(member, columns)]
    return _mapped(members, np.vstack(scorer.weights), scorer.bias)


def _mapped(values: list[Node], weights: Floats, bias: Floats) -> list[Node]:
    return [weighted(values, own) + shift for own, shift in zip(weights.T, bias, strict=True)]


def _layers(scorer: Layers, columns: Columns) -> list[Node]:
    first, *later = scorer.layers
    sums = _mapped(columns.dense, first.weights[: len(columns.dense)], first.bias)
    values = []
    for dense, weights in zip(sums, np.pad(first.weights, ((0, 1), (0, 0))).T, strict=True):
        levels = (lookup(block.place, weights[block.columns]) for block in columns.blocks)
        values.append(_activated(apply("add", dense, *levels), first.activation))
    for layer in later:
        sums = _mapped(values, layer.weights, layer.bias)
        values = [_activated(x, layer.activation) for x in sums]
    return values


def _activated(value: Node, activation: Activation) -> Node:
    match activation:
        case "linear":
            return value
        case "relu":
            return apply("greatest", value, 0)
        case "sigmoid":
            return constant(1) / (exp(value * -1) + 1)
        case "tanh":
            return constant(2) / (exp(value * -2) + 1) - 1


def _grids(scorer: Grids, columns: Columns) -> list[Node]:
    shares: list[list[Node]] = [[] for _ in range(scorer.output_count)]
    for grid, start in zip(scorer.grids, scorer.basis.starts, strict=False):
        places, sides = zip(*(_position(axis, columns) for axis in grid), strict=True)
        place = places[0] if len(grid) == 1 else places[0] * grid[1].size + places[1]
        shape = [axis.size for axis in grid]
        values = scorer.values[start : start + np.prod(shape)]
        for corner in product(*map(enumerate, sides)):
            steps, weights = zip(*corner, strict=True)
            weight = reduce(mul, weights)
            for own, table in zip(
                shares, values[np.ravel_multi_index(steps, shape) :].T, strict=True
            ):
                own.append(lookup(place, table) * weight)
    return [apply("add", 0, *own) for own in shares]


def _position(axis: Axis, columns: Columns) -> tuple[Node, list[Node]]:
    """The point at or below a row, and the weights of that point and of any next one."""
    if isinstance(axis, Levels):
        block, places = columns.blocks[axis.block], {x: i for i, x in enumerate(axis.columns, 1)}
        return lookup(block.place, (places.get(x, 0) for x in block.columns)), [constant(1)]
    points = axis.points.tolist()

    def search(first: int, end: int) -> Split | float:
        if (middle := (first + end) // 2) == first:
            return float(first)
        return Split(0, points[middle], search(first, middle), search(middle, end), end - first)

    value = clipped(columns.dense[axis.column], points[0], points[-1])
    below = _summed([search(0, len(points) - 1)], [value])
    along = (value - lookup(below, points)) / lookup(below, np.diff(points))
    return below, [constant(1) - along, along]


def _trees(scorer: Trees, columns: Columns) -> list[Node]:
    @cache
    def feature(number: int) -> Node:
        if number < len(columns.dense):
            return columns.dense[number]
        rating, place = divmod(number - len(columns.dense), len(columns.blocks))
        block = columns.blocks[place]
        return lookup(block.place, scorer.ratings.values[rating, block.columns])

    sums = []
    for output in range(scorer.output_count):
        forest = scorer.forest[np.flatnonzero(scorer.forest.outputs == output)]
        used = np.unique(forest.features[forest.spans[:, :, 2] > 0])
        arguments = np.searchsorted(used, forest.features).tolist()
        trees = [_tree(forest, i, own) for i, own in enumerate(arguments)]
        sums.append(_summed(trees, [feature(number) for number in used.tolist()]))
    return sums


def _tree(forest: Forest, tree: int, arguments: list[int]) -> Split | float:
    spans, values = forest.spans[tree].tolist(), forest.values[tree].tolist()
    nodes = zip(spans, arguments, forest.thresholds[tree].tolist(), strict=True)
    by_span = {(first, end): (middle, *test) for (first, middle, end), *test in nodes}

    def branch(first: int, end: int) -> Split | float:
        if end - first <= 1:
            return float(values[first])
        middle, argument, threshold = by_span[first, end]
        return Split(argument, threshold, branch(first, middle), branch(middle, end), end - first)

    return branch(0, max((end for _, end in by_span), default=1))


def _summed(trees: list[Split | float], arguments: list[Node]) -> Node:
    fixed = sum(tree for tree in trees if not isinstance(tree, Split))
    if not (splits := [tree for tree in trees if isinstance(tree, Split)]):
        return constant(fixed)
    total = apply("trees", *arguments, data=splits)
    return total + fixed if fixed else total
