"""Which way a ridge fit is solved, and so how much memory it needs."""

from typing import Literal

from app.learners.base import Shape
from app.model.arrays import MANY_WORDS

_MANY_COLUMNS = 1000
_FAINT = 1e-3
"""Below it, iterations don't settle how the levels and the intercept share their mean."""


def ridge_method(
    alpha: float, rows: int, dense: int, words: int, width: int
) -> Literal["sparse", "by rows", "by columns"]:
    has_many_levels = width - dense > max(_MANY_COLUMNS, dense)
    if words > MANY_WORDS or (has_many_levels and alpha >= _FAINT):
        return "sparse"
    return "by rows" if width > max(_MANY_COLUMNS, rows) else "by columns"


def ridge_bytes(alpha: float, shape: Shape) -> int:
    """Beside the matrix."""
    method = ridge_method(alpha, shape.rows, shape.dense, shape.words, shape.width)
    if method == "sparse":
        return 20 * shape.rows * shape.blocks + 100 * shape.width
    if method == "by rows":
        return 14 * shape.rows * shape.width + 24 * shape.rows**2
    return 32 * shape.width**2
