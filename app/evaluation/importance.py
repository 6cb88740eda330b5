"""How much each column tells: on its own, and within the model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from app.evaluation.curves import Ranking
from app.evaluation.metrics import Scored, ScoreName, mean_of_defined
from app.model.arrays import Floats, Ints, Matrix, Truth
from app.model.families import softmax
from app.model.model import Model
from app.results.reports import Importance, PermutationImportance, SingleFeature, score_alone


def single_feature_scores(model: Model, matrix: Matrix, truth: Truth) -> list[SingleFeature]:
    """Each column's R² or AUC alone, best first: by its value, or by its levels' means."""
    results = []
    for name, part in model.encoder.parts.items():
        scores = [_by_levels(matrix.codes[:, block], truth, model) for block in part.blocks]
        scores += [_by_value(matrix.dense[:, column], truth, model) for column in part.dense]
        result = SingleFeature(column=name)
        result["auc" if model.classes else "r2"] = max(scores)
        results.append(result)
    return sorted(results, key=score_alone, reverse=True)


def _by_value(values: Floats, truth: Truth, model: Model) -> float:
    if not (np.ptp(values) and np.ptp(truth)):
        return 0.5 if model.classes else 0.0
    values = (values - values.mean()) / values.std()
    if not model.classes:
        return min(float(values @ (truth - truth.mean()) / len(truth) / truth.std()) ** 2, 1.0)
    counts = np.bincount(truth)
    if len(counts) == 2:
        auc = Ranking(truth == 1, values).auc() or 0.0
        return max(auc, 1 - auc)
    # A class may lie between two others, so each is scored by a one-column discriminant.
    centres = np.bincount(truth, values) / np.maximum(counts, 1)
    variance = max(float(np.mean((values - centres[truth]) ** 2)), 1e-12)
    chances = softmax(np.log(counts + 1e-300) - (values[:, None] - centres) ** 2 / (2 * variance))
    return _macro_auc(truth, lambda label: chances[:, label])


def _by_levels(codes: Ints, truth: Truth, model: Model) -> float:
    levels = np.unique(codes, return_inverse=True)[1]
    sizes = np.bincount(levels)

    def level_means(values: Truth) -> Floats:
        return (np.bincount(levels, values) / sizes)[levels]

    if model.classes:
        return _macro_auc(truth, lambda label: level_means(truth == label))
    return min(float(level_means(truth).var() / truth.var()), 1.0) if np.ptp(truth) else 0.0


def _macro_auc(truth: Truth, scores_of: Callable[[int], Floats]) -> float:
    labels = np.flatnonzero(np.bincount(truth)).tolist()
    labels = labels[1:] if len(labels) == 2 else labels
    auc = mean_of_defined([Ranking(truth == i, scores_of(i)).auc() for i in labels])
    return 0.5 if auc is None else auc


def permutation_importance(
    model: Model, matrix: Matrix, truth: Truth, repeats: int, seed: int
) -> PermutationImportance:
    """How far the score falls when one column is shuffled among these rows, largest first."""
    name: ScoreName = "r2"
    if model.classes:
        name = "accuracy" if model.positive is None else "auc"
    scored = Scored(truth, np.empty(0), model.classes, model.positive)

    def score(scores: Floats) -> float | None:
        return replace(scored, outputs=model.family.outputs(scores)).score(name, None)

    if (whole := score(model.scorer.scores(matrix))) is None:
        return PermutationImportance(score=name, repeats=repeats, columns=[])
    random = np.random.default_rng(seed)
    orders = [random.permutation(len(matrix)) for _ in range(repeats)]
    parts = model.encoder.parts
    shuffled = model.scorer.shuffled_scores(matrix, parts.values(), orders)
    results = []
    for column, by_order in zip(parts, shuffled, strict=True):
        falls = [whole - (score(scores) or 0) for scores in by_order]
        mean, std = float(np.mean(falls)), float(np.std(falls))
        results.append(Importance(column=column, mean=mean, std=std))
    results.sort(key=lambda result: -result["mean"])
    return PermutationImportance(score=name, repeats=repeats, columns=results)
