"""Minimises an objective plus l1 · ‖w‖₁."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import optimize

from app.learners.solvers.objective import Objective
from app.learners.solvers.quasi_newton import Optimum
from app.model.arrays import Floats

Smooth = Callable[[Floats], tuple[float, Floats]]
_GAP = 1e-12
_MOST_NEWTON_STEPS = 50


def minimise(objective: Objective, l1: float, max_iter: int, tol: float | None) -> Optimum:
    prices = l1 * np.repeat(objective.design.penalised, objective.outputs)
    solve = partial(_by_halves, prices, objective.total_weight, max_iter, tol)
    if not objective.design.whole:
        return solve(objective, start := objective.start(), objective.hessian_diagonal(start))
    point = minimise(objective.at_hand(), l1, max_iter, tol).parameters
    if not objective.has_full_hessian:
        return solve(objective, point, objective.hessian_diagonal(point))
    # The many small steps are taken on a parabola, since each true one is a pass.
    value, gradient = objective(point)
    for iteration in range(_MOST_NEWTON_STEPS):
        hessian = objective.hessian(point)
        parabola = partial(_parabola, point, gradient, hessian)
        step = solve(parabola, point, hessian.diagonal()).parameters - point
        cost = value + float(prices @ abs(point))
        gain = prices @ (abs(point) - abs(point + step)) - gradient @ step
        if gain <= 2 * _GAP * max(cost, objective.least_scale):
            return Optimum(point + step, True, iteration)
        for _ in range(30):
            value, gradient = objective(point + step)
            if value + prices @ abs(point + step) <= cost:
                break
            step /= 2
        point = point + step
    return Optimum(point, False, _MOST_NEWTON_STEPS)


def _parabola(at: Floats, gradient: Floats, hessian: Floats, point: Floats) -> tuple[float, Floats]:
    bend = hessian @ (point - at)
    return float((gradient + bend / 2) @ (point - at)), gradient + bend


def _by_halves(
    price: Floats,
    total: float,
    max_iter: int,
    tol: float | None,
    smooth: Smooth,
    start: Floats,
    curvatures: Floats,
) -> Optimum:
    """Writes θ as the difference of two parts that are not negative, which makes ‖w‖₁ smooth."""
    scale = np.sqrt(curvatures / total).clip(1e-100)
    prices = np.tile(price / scale, 2)

    def joined(parts: Floats) -> Floats:
        point: Floats = (parts[: len(start)] - parts[len(start) :]) / scale
        return point

    def evaluate(parts: Floats) -> tuple[float, Floats]:
        value, gradient = smooth(joined(parts))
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
    return Optimum(joined(result.x), bool(violation <= max(tol or 0, 1e-6)), result.nit)
