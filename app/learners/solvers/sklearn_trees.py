"""All that is known here of scikit-learn's private bins and nodes. Each fit checks the nodes."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from app.model.arrays import Floats, Truth
from app.model.scorers.forest import Forest

Report = Callable[[Forest, Floats], None]
"""Takes the newest rounds' trees, and the scores that the first round started from."""
_CHECKED_ROWS = 200
_MARGIN = 1e-6
"""Of the step to the next edge."""
_REPORT_SECONDS = 0.25
_MOST_BINNED_ROWS = 200_000
"""Of more, scikit-learn bins a sample that needs no weights."""


def fit(
    estimator: Any, features: Floats, target: Truth, given: dict[str, Any], report: Report | None
) -> tuple[Forest, Floats]:
    """The trees, and the scores that they add to."""
    reported, done = 0, threading.Event()

    def report_until(rounds: int) -> None:
        nonlocal reported
        if report and rounds > reported:
            report(_forest(estimator, slice(reported, rounds)), estimator._baseline_prediction[0])
            reported = rounds

    def watch() -> None:  # scikit-learn has no callback, and its last round may be half grown
        while not done.wait(_REPORT_SECONDS):
            report_until(len(getattr(estimator, "_predictors", ())) - 1)

    if given["sample_weight"] is not None and len(features) <= _MOST_BINNED_ROWS:
        estimator._bin_data = partial(_in_weighted_bins, estimator)
    (watcher := threading.Thread(target=watch)).start()
    try:
        estimator.fit(features, target, **given)
    finally:
        done.set()
        watcher.join()
    report_until(estimator.n_iter_)
    forest, start = _forest(estimator, slice(None)), estimator._baseline_prediction[0]
    checked = features[:: len(features) // _CHECKED_ROWS + 1]
    ours = forest.sums(checked.T, len(start)) + start
    if not np.allclose(ours, estimator._raw_predict(checked), rtol=1e-9, atol=1e-9):
        raise RuntimeError("scikit-learn's trees have changed their form")
    return _clear_of_values(forest, estimator._bin_mapper.bin_thresholds_), start


def _clear_of_values(forest: Forest, edges: list[Floats]) -> Forest:
    """An edge may be a training value, which must go the same way when its last digit differs."""
    thresholds = forest.thresholds.copy()
    for feature, own in enumerate(map(np.unique, edges)):
        if len(steps := np.diff(own)):
            nodes = forest.features == feature
            places = own.searchsorted(thresholds[nodes])
            thresholds[nodes] += _MARGIN * steps.take(places, mode="clip")
    return replace(forest, thresholds=thresholds)


def _in_weighted_bins(estimator: Any, x: Floats, weights: Floats, is_training_data: bool) -> Any:
    """The same as scikit-learn's, which sorts a column anew for each of its edges."""
    mapper, most = estimator._bin_mapper, estimator.max_bins
    if not is_training_data:
        return np.ascontiguousarray(mapper.transform(x))
    mapper.fit(x)
    shares = np.linspace(0, 100, most + 1)[1:-1] / 100  # rounded as its percentiles are
    for place, values in enumerate(x.T):
        if len(np.unique(values)) > most:
            mapper.bin_thresholds_[place] = edges = _weighted_quantiles(values, weights, shares)
            mapper.n_bins_non_missing_[place] = len(edges) + 1
    return mapper.transform(x)


def _weighted_quantiles(values: Floats, weights: Floats, shares: Floats) -> Floats:
    """Distinct ones. A share that ends between two values gets their middle."""
    order = values.argsort()
    values, reached = values[order], weights[order].cumsum()
    wanted = shares * reached[-1]
    below, above = (reached.searchsorted(wanted, side) for side in ("left", "right"))
    return np.unique((values[below] + values[above]) / 2)


def _forest(estimator: Any, rounds: slice) -> Forest:
    """Nodes are stored depth first, so leaves come left to right, and children after parents."""
    by_round, leaves = estimator._predictors[rounds], estimator.max_leaf_nodes
    trees = [tree.nodes for of_round in by_round for tree in of_round]
    nodes = np.zeros((len(trees), 2 * leaves - 1), trees[0].dtype)
    for row, tree in zip(nodes, trees, strict=True):
        row[: len(tree)] = tree
    each, is_leaf = np.arange(len(trees)), nodes["is_leaf"] > 0
    is_split = nodes["left"] > 0
    end = is_leaf.cumsum(axis=1)
    first = end - is_leaf
    for node in reversed(range(nodes.shape[1])):
        right = nodes["right"][:, node]
        end[:, node] = np.where(is_split[:, node], end[each, right], end[:, node])
    spans = np.stack([first, first[each[:, None], nodes["right"]], end], axis=2)

    def packed(values: Truth, kept: Truth, count: int) -> Truth:
        result = np.zeros((len(trees), count, *values.shape[2:]), values.dtype)
        result[np.nonzero(kept)[0], (kept.cumsum(axis=1) - 1)[kept]] = values[kept]
        return result

    return Forest(
        features=packed(nodes["feature_idx"].astype(np.int32), is_split, leaves - 1),
        thresholds=packed(nodes["num_threshold"], is_split, leaves - 1),
        spans=packed(spans.astype(np.uint8), is_split, leaves - 1),
        values=packed(nodes["value"], is_leaf, leaves),
        counts=packed(nodes["count"].astype(np.int32), is_leaf, leaves),
        outputs=each % len(by_round[0]),
    )
