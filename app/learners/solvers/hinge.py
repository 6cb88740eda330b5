"""Minimises ‖w‖²/2 + Σᵢ costᵢ · max(0, 1 - signᵢ · xᵢθ), by Mehrotra's interior-point method.

Each step solves one system of the size of θ, so the time grows with the rows in proportion, and
the columns' scales don't matter.
"""

import numpy as np

from app.learners.base import LinearLearner, Solution
from app.learners.solvers.design import Design, inverse_of
from app.model.arrays import Floats, Matrix
from app.model.families import SIGMOID
from app.model.scorers.layers import Layers


def fit(matrix: Matrix, signs: Floats, costs: Floats, learner: LinearLearner) -> Solution:
    basis = None
    if matrix.width > len(matrix):  # w lies in the span of the rows
        basis, reduced = np.linalg.qr(matrix.expanded().T)
        matrix = Matrix(reduced.T, matrix.codes[:, :0], len(matrix))
    design = Design(matrix, learner.fit_intercept)
    state, steps = _State(design, signs, costs), 0
    while not (converged := state.error() <= (learner.tol or 1e-9)):
        if steps == (learner.max_iter or 200):
            break
        state.advance()
        steps += 1
    layer = design.layer(state.parameters)
    if basis is not None:
        layer = layer._replace(weights=basis @ layer.weights)
    return Solution(Layers([layer]), SIGMOID, converged, steps)


class _State:
    """`slack` is [margin surplus, hinge loss] by row; `dual` their multipliers, summing to cost."""

    def __init__(self, design: Design, signs: Floats, costs: Floats) -> None:
        self.design, self.signs, self.costs = design, signs, costs
        self.parameters = np.zeros(design.size)
        self.slack = np.ones((2, len(design)))
        self.dual = np.stack([costs, costs]) / 2
        self.infeasibility = 1.0

    def error(self) -> float:
        objective = self.design.penalised @ self.parameters**2 / 2 + self.costs @ self.slack[1]
        return max(float(np.vdot(self.slack, self.dual) / objective), self.infeasibility)

    def advance(self) -> None:
        design, signs, slack, dual = self.design, self.signs, self.slack, self.dual
        shortfall = 1 + slack[0] - slack[1] - signs * design.dot(self.parameters)
        imbalance = design.transposed_dot(signs * dual[0]) - design.penalised * self.parameters
        ratios = slack / dual
        weights = 1 / (ratios[0] + ratios[1])
        solve = inverse_of(design.gram(weights) + np.diag(design.penalised))

        def direction(aim: Floats) -> tuple[Floats, Floats, Floats, float]:
            """The Newton step that moves slack by `aim` at fixed duals, and its longest length."""
            pull = weights * (shortfall + aim[0] - aim[1])
            move = solve(imbalance + design.transposed_dot(signs * pull))
            change = pull - weights * signs * design.dot(move)
            dual_move = np.stack([change, -change])
            slack_move = aim - ratios * dual_move
            steepest = -min((slack_move / slack).min(), (dual_move / dual).min())
            return move, slack_move, dual_move, 1 / max(float(steepest), 1e-9)

        _, slack_move, dual_move, room = direction(-slack)
        length, gap = min(1, room), np.vdot(slack, dual)
        reached = np.vdot(slack + length * slack_move, dual + length * dual_move)
        centre = (reached / gap) ** 3 * gap / slack.size
        move, slack_move, dual_move, room = direction(
            (centre - slack_move * dual_move) / dual - slack
        )
        length = min(1, 0.995 * room)
        self.parameters += length * move
        slack += length * slack_move
        dual += length * dual_move
        self.infeasibility *= 1 - length
