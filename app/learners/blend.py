"""A weighted mean of an additive model's scores and boosted trees'. Only `auto` chooses it."""

from dataclasses import replace

import numpy as np

from app.learners.additive import Additive
from app.learners.base import Learner, OutOfFold, Shape, Solution, TrainingSet
from app.learners.family_choice import FamilyChoice
from app.learners.trees import BoostedTrees
from app.model.scorers.base import Sum


class Blend(FamilyChoice):
    tasks = ("classification", "regression")
    is_flexible = True

    trees_share: float

    def memory(self, shape: Shape) -> int:
        return max(x.memory(shape) for x in flexible_learners(self.family, shape).values())

    def fit(self, data: TrainingSet) -> Solution:
        additive, trees = flexible_learners(self.family, data.shape).values()
        if data.is_rough:  # the larger part is near enough
            hasty = trees.model_copy(update={"learning_rate": 0.2})
            return (hasty if self.trees_share >= 0.5 else additive).fit(data)
        return blended(additive.fit(data), trees.fit(data), self.trees_share)


def flexible_learners(family: str, shape: Shape) -> dict[str, Learner]:
    given = {"family": family}
    return {"additive": Additive.parse(given), "trees": BoostedTrees.parse(given).for_shape(shape)}


def blended(additive: Solution, trees: Solution, trees_share: float) -> Solution:
    """It has the trees' history."""

    def out_of_fold() -> OutOfFold | None:
        first, second = (each.out_of_fold and each.out_of_fold() for each in (additive, trees))
        return first and second and blended_scores(first, second, trees_share)

    same = np.eye(trees.scorer.output_count)
    shares = (additive, 1 - trees_share), (trees, trees_share)
    scorer = Sum.of(each.scorer.mapped(share * same, 0 * same[0]) for each, share in shares)
    return replace(trees, scorer=scorer, out_of_fold=out_of_fold)


def blended_scores(additive: OutOfFold, trees: OutOfFold, trees_share: float) -> OutOfFold:
    """Of the rows that both have."""
    rows, first, second = np.intersect1d(additive.rows, trees.rows, return_indices=True)
    scores = (1 - trees_share) * additive.scores[first] + trees_share * trees.scores[second]
    return OutOfFold(rows, scores)
