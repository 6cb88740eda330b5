"""L-BFGS, started from as much of the Hessian as is cheap to know."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, Protocol

from app.model.arrays import Floats

_NEAR = 1e-9
_MOST_STEPS_FOR_DIGITS = 3
"""Once the gap is closed. A weight that next to nothing holds back could take dozens."""
_POOR_STEP = 0.3
_ROUNDING = 1e-12


class Smooth(Protocol):
    @property
    def has_full_hessian(self) -> bool: ...

    @property
    def least_scale(self) -> float: ...

    @property
    def total_weight(self) -> float: ...

    def __call__(self, flat: Floats) -> tuple[float, Floats]:
        """The value and the gradient."""

    def inverse_hessian(self, flat: Floats) -> Callable[[Floats], Floats]: ...


class Optimum(NamedTuple):
    parameters: Floats
    converged: bool
    iterations: int


def descend(
    objective: Smooth,
    point: Floats,
    inverse: Callable[[Floats], Floats] | None,
    patience: int,
    max_iter: int,
    gap: float,
    tol: float | None,
    precision: float = math.inf,
    most_overshoots: float = math.inf,
) -> Optimum:
    """L-BFGS from an inverse Hessian, which is renewed after `patience` steps or a poor one.

    It ends only on the gradient over all of the objective's rows. The weight of a rare class or
    level hardly shows in the `gap`, so each parameter should also be within `precision`.
    It gives up once new Hessians have led to more than `most_overshoots` poor steps.
    """
    value, gradient = objective(point)
    pairs: deque[tuple[Floats, Floats]] = deque(maxlen=30)
    age, last_gain, last_move, steps_for_digits = 0, 0.0, 0.0, 0
    for iteration in range(max_iter + 1):
        may_renew = objective.has_full_hessian or iteration < 3 * patience
        is_fresh = inverse is None or (age >= patience and may_renew)
        if inverse is None or is_fresh:
            inverse, age = objective.inverse_hessian(point), 0
            pairs.clear()
        step = -_quasi_newton(gradient, pairs, inverse)
        gain = -float(gradient @ step)
        move = float(abs(step).max(initial=0))
        next_move = move * move / last_move if move < last_move else move  # if it shrinks alike
        is_precise = next_move <= precision
        is_close = gain <= 2 * gap * (scale := max(value, objective.least_scale))
        steps_for_digits = steps_for_digits + 1 if is_close else 0
        if is_close and is_precise:
            # The step costs no pass, and moves a rare level's weight more than the gain shows.
            return Optimum(point + step if objective.has_full_hessian else point, True, iteration)
        if is_close and (steps_for_digits > _MOST_STEPS_FOR_DIGITS or iteration == max_iter):
            return Optimum(point, True, iteration)
        # If the next step gains as the last did, with a wide margin, a pass to see that is wasted.
        is_near = objective.has_full_hessian and gain <= _NEAR * scale and iteration < max_iter
        if is_near and is_precise and 10 * gain * gain <= 2 * gap * scale * last_gain:
            return Optimum(point + step, True, iteration + 1)
        last_gain, last_move = gain, move
        if tol and abs(gradient).max() <= tol * objective.total_weight:
            return Optimum(point, True, iteration)
        if iteration == max_iter:
            break
        length = 1.0
        while True:
            new_value, new_gradient = objective(point + step)
            slope = float(gradient @ step)
            allowed = _ROUNDING * scale if is_close else 1e-4 * slope
            if new_value <= value + allowed or length < 1e-18:
                break
            # To the lowest point of the parabola through what is known. Each try costs a pass.
            best = -slope / (2 * (new_value - value - slope))
            shrink = min(max(best, 0.01), 0.5) if best > 0 else 0.5
            step, length = step * shrink, length * shrink
        has_gained = is_close or new_value < value
        if is_fresh and not has_gained:  # rounding hides any further gain
            return Optimum(point, gain <= 1e-8 * scale, iteration)
        most_overshoots -= is_fresh and length < _POOR_STEP
        if most_overshoots < 0:
            return Optimum(point, False, iteration)
        age += patience if length < _POOR_STEP or not has_gained else 1
        if step @ (change := new_gradient - gradient) > 0:
            pairs.append((step, change))
        point, value, gradient = point + step, new_value, new_gradient
    return Optimum(point, False, max_iter)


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
