"""Finds columns that depend on others exactly, and so leave a fit without one answer."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import linalg

from app.learners.base import Covariance, Solution, TrainingSet
from app.learners.solvers.design import Block, Design
from app.model.arrays import Floats, Ints
from app.model.scorers.base import Scorer
from app.model.scorers.layers import Layers, coefficients
from app.threads import blas_threads_for, total

_CHEAP_QR, _AFFORDABLE_QR = 2e7, 2e11
_POOR = 1e-10
"""From this conditioning up, a Gram matrix gives six digits, and a step on the residuals more."""


def unit_diagonal(gram: Floats) -> tuple[Floats, Floats]:
    scale = np.sqrt(gram.diagonal())
    scale[scale == 0] = 1
    scaled = gram / scale
    scaled /= scale[:, None]
    return scaled, scale


def gram_factor(gram: Floats) -> tuple[Floats, float]:
    """R with RᵀR = gram, and the inverse condition number of the scaled gram (0 if singular)."""
    scaled, scale = unit_diagonal(gram)
    norm = linalg.norm(scaled, 1)
    with blas_threads_for(len(gram)):
        factor, failed = linalg.lapack.dpotrf(scaled.T, overwrite_a=True)
    conditioning = 0.0 if failed else linalg.lapack.dpocon(factor, norm)[0]
    factor *= scale
    return factor, conditioning


def needs_qr(design: Design, conditioning: float, where_cheap: float = _POOR) -> bool:
    """It keeps more digits than the Gram matrix does, and takes thirty times as long."""
    work = design.all_rows * design.size**2
    return work < _AFFORDABLE_QR and conditioning < (where_cheap if work < _CHEAP_QR else _POOR)


def stacked_qr(top: Floats, bottom: Floats) -> Floats:
    return np.asarray(np.linalg.qr(np.vstack([top, bottom]), mode="r"))


def qr_factor(design: Design, level: float | None = None) -> Floats:
    """R of all the rows of X; with a `level`, of [X | target - level]."""
    return design.reduce(partial(_own_qr_factor, level), stacked_qr)


def _own_qr_factor(level: float | None, design: Design) -> Floats:
    """By Householder QR over blocks of rows."""
    factor: Floats = np.empty((0, design.size + (level is not None)))
    step = max(4096, 4 * design.size)
    for start in range(0, len(design), step):
        block = Block(design.matrix, slice(start, start + step), design.first, design.centre)
        last = [] if level is None else [design.target[block.rows] - np.float64(level)]
        rows = np.column_stack([block.expanded(), *last])
        if design.weights is not None:
            rows *= np.sqrt(design.weights[block.rows, None])
        factor = stacked_qr(factor, rows)
    return factor


def _dependencies(design: Design) -> tuple[Ints, Ints]:
    """The columns to drop, and all columns that take part."""
    # Pivoting takes the longest column next, so ties go to the intercept, then to earlier columns.
    preference = np.linspace(1.0001, 1, design.size) + (1 - design.penalised)
    if 8 * design.all_rows < design.size:  # the Gram matrix would dwarf the rows
        factor, order, rank = _pivoted_qr(design, preference)
    elif gram_factor(design.plain_gram)[1] > _POOR:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    else:
        scaled, scale = unit_diagonal(design.plain_gram)
        weighted = scaled * preference * preference[:, None]
        with blas_threads_for(design.size):
            factor, order, rank, _ = linalg.lapack.dpstrf(weighted, tol=1e-11)
        order = order - 1
        if needs_qr(design, 0) and not _are_exact(design, factor, order, rank, preference / scale):
            factor, order, rank = _pivoted_qr(design, preference)
    recipes = linalg.solve_triangular(factor[:rank, :rank], factor[:rank, rank:])
    involved = np.concatenate([order[:rank][(abs(recipes) > 1e-6).any(axis=1)], order[rank:]])
    return order[rank:] - design.first, involved[involved >= design.first] - design.first


def _pivoted_qr(design: Design, lengths: Floats) -> tuple[Floats, Ints, int]:
    """Of the columns, scaled to these lengths: R, their order, and their rank."""
    factor = qr_factor(design)
    scale = linalg.norm(factor, axis=0)
    scale[scale == 0] = 1
    factor, order = linalg.qr(factor * (lengths / scale), mode="r", pivoting=True)
    return factor, order, int((abs(factor.diagonal()) > 1e-11).sum())


def _are_exact(design: Design, factor: Floats, order: Ints, rank: int, units: Floats) -> bool:
    """Whether the Gram matrix has told it all, which spares the far slower QR.

    The columns that it keeps must be clearly apart, and the rows must bear out its recipes.
    """
    if not 0 < rank < design.size or abs(factor.diagonal()[:rank]).min() ** 2 < 100 * _POOR:
        return False
    recipes = linalg.solve_triangular(factor[:rank, :rank], factor[:rank, rank:])
    cancelling = np.empty((design.size, design.size - rank))
    cancelling[order] = np.vstack([recipes, -np.eye(design.size - rank)])
    left = design.reduce(partial(_squares_left, cancelling * units[:, None]))
    return bool(left.max() < 1e-22)


def _squares_left(combinations: Floats, design: Design) -> Floats:
    def of_block(block: Block) -> Floats:
        squares = block.scores(combinations) ** 2
        return np.asarray(squares.sum(axis=1) if weights is None else squares @ weights[block.rows])

    weights = design.weights
    return total(of_block, design.blocks)


def fit_independent_columns(
    data: TrainingSet,
    intercept: bool,
    solve: Callable[[Design], Solution],
    covariance_of: Callable[[Design, Scorer], Covariance],
) -> Solution:
    """Fit without the redundant columns, which get weight 0."""
    design = Design.of(data, intercept)
    dropped, involved = _dependencies(design)
    matrix = design.matrix
    kept = np.setdiff1d(np.arange(matrix.width), dropped)
    if len(dropped):
        design = design.only(kept)
    solution = solve(design)

    def restored(values: Floats) -> Floats:
        full = np.zeros((matrix.width, *values.shape[1:]))
        full[kept] = values
        return full

    def covariance() -> Covariance:
        found = covariance_of(design, solution.scorer)
        if found.root is not None:
            found.root = np.concatenate([found.root[:1], restored(found.root[1:])])
        return replace(found, separating=kept[found.separating].tolist())

    layer = coefficients(solution.scorer)
    return replace(
        solution,
        scorer=Layers([layer._replace(weights=restored(layer.weights))]),
        collinear=sorted(involved.tolist()),
        aliased=sorted(dropped.tolist()),
        covariance=covariance,
    )
