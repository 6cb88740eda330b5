"""The rows that a regression gets most wrong."""

from collections.abc import Iterator

import numpy as np

from app.errors import Finding, finding
from app.evaluation.metrics import Scored
from app.model.arrays import Ints
from app.results.metrics import WorstRow

_SHOWN = 5
_FEWEST_ROWS = 20
_LEAST_SHARE_EACH, _LEAST_SHARE_TOGETHER = 0.1, 0.25
_TIMES_THE_REST = 25
"""In squared error: five standard deviations."""


def worst_rows(scored: Scored, lines: Ints) -> list[WorstRow]:
    squares = (scored.truth - scored.outputs[:, 0]) ** 2
    squares = squares if scored.weights is None else squares * scored.weights
    worst = np.argpartition(-squares, min(_SHOWN, len(squares) - 1))[:_SHOWN]
    return [
        WorstRow(
            line=int(lines[row]),
            actual=float(scored.truth[row]),
            predicted=float(scored.outputs[row, 0]),
            share=float(squares[row] / (squares.sum() or 1)),
        )
        for row in sorted(worst, key=lambda row: (-squares[row], lines[row]))
    ]


def outlying_rows(scored: Scored, lines: Ints, target: str) -> Iterator[Finding]:
    if len(lines) < _FEWEST_ROWS or (scored.score("r2", None) or 1) > 1 - 1e-6:
        return
    rows = [row for row in worst_rows(scored, lines) if row["share"] >= _LEAST_SHARE_EACH]
    usual = (1 - sum(row["share"] for row in rows)) / (len(lines) - len(rows))
    rows = [row for row in rows if row["share"] >= _TIMES_THE_REST * usual]
    if (share := sum(row["share"] for row in rows)) < _LEAST_SHARE_TOGETHER:
        return
    found = [row["line"] for row in rows]
    rest = scored.take(np.flatnonzero(~np.isin(lines, found))).score("r2", None)
    which = f"Line {found[0]} makes" if len(found) == 1 else f"Lines {str(found)[1:-1]} make"
    without = "" if rest is None else f" On the other rows, R² is {rest:.2f}."
    message = f"{which} {share:.0%} of the squared error.{without} Check for a slip in the data."
    yield finding("outlying_rows", message, [target])
