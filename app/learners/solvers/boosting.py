"""scikit-learn's histogram boosting, once for each fold, with the folds' mean as the model."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from app.forks import can_fork, forked_map
from app.learners.base import Solution, TrainingSet
from app.learners.solvers import sklearn_trees
from app.learners.solvers.boosting_curve import LearningCurve
from app.learners.solvers.folds import Fold, by_fold, folds_of
from app.learners.solvers.ratings import rate
from app.learners.solvers.standard_target import StandardTarget, standard_target
from app.model.arrays import Floats, Ints
from app.model.families import Family
from app.model.scorers.base import Sum
from app.model.scorers.forest import Forest
from app.model.scorers.trees import Trees
from app.results.reports import Epoch
from app.threads import one_openmp_thread, parallel_map

MOST_ROWS_FOR_FOLDS = 100_000
"""Beyond it, one model of nine tenths of the rows is about as good as the mean of five."""
_MOST_FORKED_CELLS, _MOST_FORKED_COLUMNS = 2e6, 200
"""These keep a copy's own memory to tens of MB."""
_LOSSES = {None: "squared_error", 1.0: "poisson", 2.0: "gamma"}


class _Member(NamedTuple):
    trees: Trees
    start: Floats
    rounds: int


def fit(data: TrainingSet, family: Family, options: dict[str, Any]) -> Solution:
    """`options` are scikit-learn's. `monotonic_cst` is by dense column."""
    run = _Run(data, family, options, standard_target(data, family))
    folds = folds_of(data) if len(data) <= MOST_ROWS_FOR_FOLDS else folds_of(data, 10)[:1]
    if not (options["early_stopping"] and folds):
        return run.solution([run.member(0, np.arange(len(data)), None, options["max_iter"])])
    members = run.members(folds)
    judged = zip(members, folds, strict=True)
    scores = [run.scorer([member]).scores(data.matrix[test]) for member, (_, test) in judged]
    if data.times is not None:  # no fold has learned from the latest rows
        rounds = int(np.median([member.rounds for member in members]))
        members = [run.member(len(folds), np.arange(len(data)), None, rounds)]
    return replace(run.solution(members), out_of_fold=lambda: by_fold(folds, scores))


@dataclass
class _Run:
    data: TrainingSet
    family: Family
    options: dict[str, Any]
    target: StandardTarget
    history: list[Epoch] = field(default_factory=list)
    """Of the first member."""

    def members(self, folds: list[Fold]) -> list[_Member]:
        """A tree is too little work to share among cores, unless the table is large."""
        if len(folds) == 1:
            return [self.member(0, *folds[0], self.options["max_iter"])]

        def member(number: int) -> _Member:
            return self.member(number, *folds[number], self.options["max_iter"])

        rows, columns = len(self.data), self.data.shape.dense + self.data.shape.blocks
        # A small tree is mostly Python, in which threads would only take turns.
        if can_fork() and rows * columns <= _MOST_FORKED_CELLS and columns <= _MOST_FORKED_COLUMNS:
            return forked_map(member, range(len(folds)))
        return parallel_map(member, range(len(folds)), 5 * rows * columns)

    def member(self, number: int, train: Ints, stop: Ints | None, rounds: int) -> _Member:
        data, values, weights = self.data, self.target.values, self.target.weights
        ratings, features = rate(data, train, self.target)
        directions = np.zeros(features.shape[1], int)
        directions[list(self.options["monotonic_cst"])] = [*self.options["monotonic_cst"].values()]
        options = self.options | {
            "max_iter": rounds,
            "early_stopping": stop is not None,
            "random_state": (data.random_state + number) % 2**32,
            "monotonic_cst": directions if directions.any() else None,
        }
        estimator = (
            HistGradientBoostingClassifier(**options)
            if data.class_count
            else HistGradientBoostingRegressor(_LOSSES[self.family.power], **options)
        )
        is_weighted = bool(np.ptp(weights))  # trees grow sooner without weights
        given = {"sample_weight": weights[train] if is_weighted else None}
        if stop is not None:
            given["X_val"], given["y_val"] = ratings.features(data.matrix[stop]).T, values[stop]
            given["sample_weight_val"] = weights[stop] if is_weighted else None
        report = None
        if number == 0:
            curve = LearningCurve(data, self.family, self.target, ratings, train, stop)
            report, self.history = curve.add, curve.history
        with one_openmp_thread(if_=len(data) <= MOST_ROWS_FOR_FOLDS):
            forest, start = sklearn_trees.fit(estimator, features, values[train], given, report)
        return _Member(Trees(ratings, forest), start, estimator.n_iter_)

    def scorer(self, members: list[_Member]) -> Sum:
        """Their mean, as one forest in which each member's trees read its own ratings."""
        first, dense = members[0].trees.ratings, self.data.matrix.dense.shape[1]
        rated = len(first.features(self.data.matrix[:1])) - dense
        forests = [
            replace(forest, features=forest.features + place * rated * (forest.features >= dense))
            for place, forest in enumerate(member.trees.forest for member in members)
        ]
        ratings = replace(first, values=np.vstack([x.trees.ratings.values for x in members]))
        start, scale = np.mean([member.start for member in members], axis=0), self.target.scale
        weights = np.eye(len(start)) * scale / len(members)
        trees = Trees(ratings, Forest.joined(forests))
        return Sum([trees], [weights], start * scale + self.target.shift)

    def solution(self, members: list[_Member]) -> Solution:
        rounds = max(member.rounds for member in members)
        return Solution(self.scorer(members), self.family, iterations=rounds, history=self.history)
