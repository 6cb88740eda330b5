"""The default solver of logistic and softmax regression."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import optimize

from app.learners.base import Fit, Problem
from app.learners.solvers.cross_entropy import CrossEntropy
from app.learners.solvers.design import Design
from app.model.arrays import Floats
from app.model.network import Network

_GAP = 1e-12
"""The share of the objective that may be left to gain."""


class Solution(NamedTuple):
    parameters: Floats
    converged: bool
    iterations: int


def fit(
    design: Design, problem: Problem, l1: float, l2: float, max_iter: int | None, tol: float | None
) -> Fit:
    outputs = problem.outputs
    objective = CrossEntropy(design, problem.target, outputs, problem.row_weights, l2)
    if l1:
        solution = _minimise_with_l1(objective, l1, max_iter or 20_000, tol)
    else:
        solution = minimise(objective, max_iter or 2000, tol)
    layer = design.layer(solution.parameters)
    if outputs > 1:
        layer = layer._replace(bias=layer.bias - layer.bias.mean())
    network = Network([layer], "softmax" if outputs > 1 else "sigmoid")
    return Fit(network, solution.converged, solution.iterations)


def minimise(
    objective: CrossEntropy,
    max_iter: int = 200,
    tol: float | None = None,
    start: Floats | None = None,
) -> Solution:
    """Newton's method where the Hessian is cheap; else L-BFGS from an occasional one."""
    point = objective.start() if start is None else start
    value, gradient = objective(point)
    is_cheap = objective.has_full_hessian and len(objective.design) * len(point) ** 2 < 2e8
    patience = 1 if is_cheap else 10
    pairs: deque[tuple[Floats, Floats]] = deque(maxlen=30)
    for iteration in range(max_iter + 1):
        if is_fresh := iteration % patience == 0 and (objective.has_full_hessian or iteration < 30):
            inverse = objective.inverse_hessian(point)
            pairs.clear()
        step = -_quasi_newton(gradient, pairs, inverse)
        gain = -float(gradient @ step)
        if gain <= 2 * _GAP * max(value, 1):
            is_exact = is_fresh and objective.has_full_hessian
            return Solution(point + step if is_exact else point, True, iteration)
        if tol and abs(gradient).max() <= tol * objective.row_weights.sum():
            return Solution(point, True, iteration)
        if iteration == max_iter:
            break
        for _ in range(60):
            new_value, new_gradient = objective(point + step)
            if new_value <= value + 1e-4 * float(gradient @ step):
                break
            step /= 2
        if not new_value < value:  # rounding hides any further gain
            return Solution(point, gain <= 1e-8 * max(value, 1), iteration)
        if step @ (change := new_gradient - gradient) > 0:
            pairs.append((step, change))
        point, value, gradient = point + step, new_value, new_gradient
    return Solution(point, False, max_iter)


def _quasi_newton(
    gradient: Floats, pairs: deque[tuple[Floats, Floats]], inverse: Callable[[Floats], Floats]
) -> Floats:
    """L-BFGS's two-loop recursion."""
    direction, factors = gradient.copy(), []
    for step, change in reversed(pairs):
        factors.append(step @ direction / (step @ change))
        direction -= factors[-1] * change
    direction = inverse(direction)
    for (step, change), factor in zip(pairs, reversed(factors), strict=True):
        direction += step * (factor - change @ direction / (step @ change))
    return direction


def _minimise_with_l1(
    objective: CrossEntropy, l1: float, max_iter: int, tol: float | None
) -> Solution:
    """Writes θ as the difference of two parts that are not negative, which makes ‖w‖₁ smooth."""
    start = objective.start()
    total = float(objective.row_weights.sum())
    scale = np.sqrt(objective.hessian_diagonal(start) / total).clip(1e-100)
    price = l1 * np.repeat(objective.design.penalised, objective.outputs) / scale
    prices = np.concatenate([price, price])

    def joined(parts: Floats) -> Floats:
        point: Floats = (parts[: len(start)] - parts[len(start) :]) / scale
        return point

    def evaluate(parts: Floats) -> tuple[float, Floats]:
        value, gradient = objective(joined(parts))
        slope = np.concatenate([gradient / scale, -gradient / scale]) + prices
        return (value + float(prices @ parts)) / total, slope / total

    result = optimize.minimize(
        evaluate,
        np.concatenate([start * scale, -start * scale]).clip(0),
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(0, np.inf),
        options={
            "maxiter": max_iter,
            "maxfun": 10**9,
            "ftol": 0,
            "gtol": tol or 1e-9,
            "maxcor": 30,
        },
    )
    violation = abs(np.minimum(result.x, result.jac)).max()
    return Solution(joined(result.x), bool(violation <= max(tol or 0, 1e-6)), result.nit)
