"""How much each column tells: on its own, and within the model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from app.evaluation.curves import auc_of
from app.evaluation.metrics import Scored, ScoreName, mean_of_defined
from app.model.arrays import Floats, Ints, Matrix, Part, Truth, WordColumns
from app.model.families import softmax
from app.model.model import Model
from app.model.weights import mean, of_rows, variance
from app.results.reports import Importance, PermutationImportance, SingleFeature, score_alone


def _learned_parts(model: Model) -> dict[str, Part]:
    parts = model.encoder.parts
    return {name: part for name, part in parts.items() if name != model.signature.exposure}


def single_feature_scores(model: Model, matrix: Matrix, scored: Scored) -> list[SingleFeature]:
    """Each column's R² or AUC alone, best first: by its value, levels' means or words."""
    results = []
    for name, part in _learned_parts(model).items():
        scores = [_by_levels(matrix.codes[:, block], scored) for block in part.blocks]
        scores += [_by_value(matrix.dense[:, column], scored) for column in part.dense]
        if matrix.words is not None and not scores:
            scores = [_by_words(matrix.words.within(part.words), matrix.width, scored)]
        result = SingleFeature(column=name)
        result["auc" if model.classes else "r2"] = max(scores)
        results.append(result)
    return sorted(results, key=score_alone, reverse=True)


def _by_value(values: Floats, scored: Scored) -> float:
    truth, weights = scored.truth, scored.weights
    if not (np.ptp(values) and np.ptp(truth)):
        return 0.5 if scored.classes else 0.0
    values = (values - mean(values, weights)) / variance(values, weights) ** 0.5
    if not scored.classes:
        covariance = mean(values * (truth - mean(truth, weights)), weights)
        return min(covariance**2 / variance(truth, weights), 1.0)
    counts = np.bincount(truth, weights)
    if len(counts) == 2:
        auc = auc_of(truth == 1, values, weights) or 0.0
        return max(auc, 1 - auc)
    # A class may lie between two others, so each is scored by a one-column discriminant.
    centres = _means_by(truth, values, weights)
    spread = max(mean((values - centres[truth]) ** 2, weights), 1e-12)
    chances = softmax(np.log(counts + 1e-300) - (values[:, None] - centres) ** 2 / (2 * spread))
    return _macro_auc(scored, lambda label: chances[:, label])


def _means_by(levels: Ints, values: Truth, weights: Floats | None) -> Floats:
    sizes = np.bincount(levels, weights)
    sums = np.bincount(levels, values if weights is None else values * weights)
    return np.asarray(sums / np.where(sizes, sizes, 1))


def _by_levels(codes: Ints, scored: Scored) -> float:
    levels, truth, weights = np.unique(codes, return_inverse=True)[1], scored.truth, scored.weights
    if scored.classes:
        return _macro_auc(scored, lambda label: _means_by(levels, truth == label, weights)[levels])
    explained = variance(_means_by(levels, truth, weights)[levels], weights)
    return min(explained / variance(truth, weights), 1.0) if np.ptp(truth) else 0.0


def word_pulls(words: WordColumns, width: int, values: Truth, weights: Floats | None) -> Floats:
    """Each matrix column's covariance with the values, up to a factor."""
    centred = (values - mean(values, weights)) * (1 if weights is None else weights)
    return np.asarray(np.bincount(words.columns, words.values * centred[words.rows], width), float)


def _by_words(words: WordColumns, width: int, scored: Scored) -> float:
    """Words can fit any rows, so each half is scored by what they tell in the other."""
    order = np.random.default_rng(0).permutation(len(words))
    halves = [(rows, words[rows]) for rows in np.array_split(order, 2)]

    def told(values: Truth) -> Floats:
        scores = np.zeros(len(words))
        for (learning, seen), (rows, unseen) in (halves, halves[::-1]):
            weights = of_rows(scored.weights, learning)
            scores[rows] = unseen @ word_pulls(seen, width, values[learning], weights)
        return scores

    if scored.classes:
        return _macro_auc(scored, lambda label: told(scored.truth == label))
    return _by_value(told(scored.truth), scored)


def _macro_auc(scored: Scored, scores_of: Callable[[int], Floats]) -> float:
    labels = np.flatnonzero(np.bincount(scored.truth)).tolist()
    labels = labels[1:] if len(labels) == 2 else labels
    auc = mean_of_defined([auc_of(scored.truth == i, scores_of(i), scored.weights) for i in labels])
    return 0.5 if auc is None else auc


def permutation_importance(
    model: Model, matrix: Matrix, scored: Scored, repeats: int, seed: int
) -> PermutationImportance:
    """How far the score falls when one column is shuffled among these rows, largest first."""
    name: ScoreName = "r2"
    if model.classes:
        name = "accuracy" if model.positive is None else "auc"

    def score(scores: Floats) -> float | None:
        outputs, positive = model.linked(scores, matrix), model.positive
        if positive is None:
            return replace(scored, outputs=outputs).score(name, None)
        return auc_of(scored.truth == positive, outputs[:, positive], scored.weights)

    if (whole := score(model.scorer.scores(matrix))) is None:
        return PermutationImportance(score=name, repeats=repeats, columns=[])
    random = np.random.default_rng(seed)
    orders = [random.permutation(len(matrix)) for _ in range(repeats)]
    parts = _learned_parts(model)
    shuffled = model.scorer.shuffled_scores(matrix, list(parts.values()), orders)
    results = []
    for column, by_order in zip(parts, shuffled, strict=True):
        falls = np.array([whole - (score(scores) or 0) for scores in by_order])
        results.append(
            Importance(column=column, mean=mean(falls, None), std=variance(falls, None) ** 0.5)
        )
    results.sort(key=lambda result: -result["mean"])
    return PermutationImportance(score=name, repeats=repeats, columns=results)
