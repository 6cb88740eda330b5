"""scikit-learn's solvers. Only their weights are kept."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge, TweedieRegressor
from sklearn.svm import LinearSVC

from app.errors import Invalid
from app.learners.base import LinearLearner, Solution, TrainingSet, side_by_side
from app.learners.solvers.design import indicators
from app.model.arrays import Floats, Matrix, Truth
from app.model.families import SIGMOID, SQUARED_ERROR, Family
from app.model.scorers.layers import Layer, Layers

_LARGEST_EXPANSION = 2e7


def _settings(learner: LinearLearner, max_iter: int = 2000, tol: float = 1e-6) -> dict[str, Any]:
    return {
        "fit_intercept": learner.fit_intercept,
        "max_iter": learner.max_iter or max_iter,
        "tol": learner.tol or tol,
    }


def _features(matrix: Matrix) -> Any:
    if matrix.width == 0:
        return np.zeros((len(matrix), 1))  # scikit-learn can't fit an intercept alone
    cells = len(matrix) * (matrix.width - matrix.dense.shape[1])
    if cells < _LARGEST_EXPANSION and matrix.words is None:
        return matrix.expanded()
    return sparse.hstack([sparse.csr_array(matrix.dense), indicators(matrix)], format="csr")


def _run(
    estimator: Any, matrix: Matrix, target: Truth, family: Family, weights: Floats | None = None
) -> Solution:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            estimator.fit(_features(matrix), target, sample_weight=weights)
        except (ValueError, ZeroDivisionError):
            detail = "This solver broke down on these columns. Use solver=auto."
            raise Invalid("diverged", detail) from None
    coefficients = np.atleast_2d(estimator.coef_).T[: matrix.width].copy()
    bias = np.zeros(coefficients.shape[1]) + estimator.intercept_
    converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    scorer = Layers([Layer(coefficients, bias)])
    return Solution(scorer, family, converged, iterations=int(np.max(estimator.n_iter_)))


def ridge(
    matrix: Matrix, data: TrainingSet, alpha: float, solver: str, learner: LinearLearner
) -> Solution:
    if solver in ("sag", "saga"):
        seed = data.random_state
        estimator = Ridge(alpha, solver=solver, random_state=seed, **_settings(learner))
    else:
        estimator = TweedieRegressor(
            alpha=alpha / data.total_weight, solver=solver, **_settings(learner)
        )
    return _run(estimator, matrix, data.target, SQUARED_ERROR, data.row_weights)


def elastic_net(
    data: TrainingSet, alpha: float, l1_ratio: float, learner: LinearLearner
) -> Solution:
    matrix = data.matrix
    estimator = ElasticNet(
        alpha,
        l1_ratio=l1_ratio,
        precompute=len(matrix) > matrix.width and matrix.words is None,
        **_settings(learner, max_iter=200_000, tol=1e-10),
    )
    return _run(estimator, matrix, data.target, SQUARED_ERROR, data.row_weights)


def logistic(
    matrix: Matrix, data: TrainingSet, solver: str, learner: LinearLearner, l1: float, l2: float
) -> Solution:
    estimator = LogisticRegression(
        C=1 / (l1 + l2) if l1 + l2 else np.inf,
        l1_ratio=l1 / (l1 + l2) if l1 else 0,
        solver=solver,
        random_state=data.random_state,
        **_settings(learner),
    )
    if solver != "liblinear" or data.class_count == 2:
        family = data.usual_family(data.outputs)
        return _run(estimator, matrix, data.target, family, data.row_weights)
    by_class = (np.where(data.target == label, 1, 0) for label in range(data.class_count))
    return side_by_side([_run(estimator, matrix, y, SIGMOID, data.row_weights) for y in by_class])


def hinge(matrix: Matrix, signs: Floats, costs: Floats, learner: LinearLearner) -> Solution:
    # liblinear penalises the intercept; a large constant column makes that negligible.
    constant = 100 if matrix.words is None else 2  # beside words' small values, 100 never converges
    settings = _settings(learner, max_iter=100_000, tol=1e-4)
    estimator = LinearSVC(loss="hinge", intercept_scaling=constant, random_state=0, **settings)
    return _run(estimator, matrix, signs, SIGMOID, costs)
