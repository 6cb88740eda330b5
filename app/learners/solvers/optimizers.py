"""Keras's update rules, on one flat vector. Each may overwrite the gradient."""

import math

import numpy as np

from app.model.arrays import Floats

_EPSILON = 1e-7


class Optimizer:
    def __init__(self, parameters: Floats, rate: float, momentum: float) -> None:
        self.parameters, self.rate, self.momentum = parameters, rate, momentum
        self.velocity, self.squares, self.scratch = np.zeros((3, len(parameters)), parameters.dtype)
        self.steps = 0

    def step(self, gradient: Floats) -> None:
        raise NotImplementedError

    def forget_tiny(self) -> None:
        """A dead unit's averages decay to subnormal numbers, on which processors crawl."""
        for average in (self.velocity, self.squares):
            average[np.abs(average) < 1e-30] = 0

    def _move(self, change: Floats) -> None:
        if self.momentum:
            self.velocity *= self.momentum
            self.velocity += change
        self.parameters -= self.velocity if self.momentum else change

    def _average_squares(self, gradient: Floats, decay: float) -> None:
        np.square(gradient, out=self.scratch)
        self.scratch *= 1 - decay
        self.squares *= decay
        self.squares += self.scratch


class Sgd(Optimizer):
    def step(self, gradient: Floats) -> None:
        gradient *= self.rate
        self._move(gradient)


class RmsProp(Optimizer):
    def step(self, gradient: Floats) -> None:
        self._average_squares(gradient, 0.9)
        np.add(self.squares, _EPSILON, out=self.scratch)
        gradient /= np.sqrt(self.scratch, out=self.scratch)
        gradient *= self.rate
        self._move(gradient)


class Adam(Optimizer):
    def step(self, gradient: Floats) -> None:
        self.steps += 1
        self._average_squares(gradient, 0.999)
        self.velocity *= 0.9
        self.velocity += gradient  # ten times the gradient's average, which spares a pass
        np.sqrt(self.squares, out=self.scratch)
        self.scratch += _EPSILON
        np.divide(self.velocity, self.scratch, out=gradient)
        gradient *= 0.1 * self.rate * math.sqrt(1 - 0.999**self.steps) / (1 - 0.9**self.steps)
        self.parameters -= gradient


OPTIMIZERS: dict[str, type[Optimizer]] = {"sgd": Sgd, "adam": Adam, "rmsprop": RmsProp}
