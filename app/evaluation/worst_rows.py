"""The rows that a regression gets most wrong."""

from collections.abc import Iterator

import numpy as np

from app.errors import Finding, finding
from app.evaluation.metrics import Scored
from app.results.metrics import WorstRow
from app.tables.places import Places

SHOWN = 5
_FEWEST_ROWS = 20
_NO_ERROR_TO_SPEAK_OF = 0.99
_LEAST_SHARE_EACH, _LEAST_SHARE_TOGETHER = 0.1, 0.25
_TIMES_THE_REST = 25
"""In squared error: five standard deviations."""


def _worst(scored: Scored, places: Places) -> dict[int, float]:
    """Those rows' shares of the squared error, the largest first."""
    squares = (scored.truth - scored.outputs[:, 0]) ** 2
    squares = squares if scored.weights is None else squares * scored.weights
    worst = np.argpartition(-squares, min(SHOWN, len(squares) - 1))[:SHOWN].tolist()
    worst.sort(key=lambda row: (-squares[row], places.positions[row]))
    return {row: float(squares[row] / (squares.sum() or 1)) for row in worst}


def worst_row(places: Places, row: int, actual: float, predicted: float, share: float) -> WorstRow:
    part, line = places.part_and_line(row)
    found = WorstRow(line=line, actual=actual, predicted=predicted, share=share)
    if places.filenames:
        found["part"] = part + 1
    return found


def worst_rows(scored: Scored, places: Places) -> list[WorstRow]:
    return [
        worst_row(places, row, float(scored.truth[row]), float(scored.outputs[row, 0]), share)
        for row, share in _worst(scored, places).items()
    ]


def count_outlying(shares: list[float], rows: int, r2: float | None) -> int:
    """Among the worst of so many rows, by their shares of the squared error."""
    if rows < _FEWEST_ROWS or (r2 or 1) > _NO_ERROR_TO_SPEAK_OF:
        return 0
    found = [share for share in shares if share >= _LEAST_SHARE_EACH]
    while found and found[-1] < _TIMES_THE_REST * (1 - sum(found)) / (rows - len(found)):
        found.pop()
    return len(found) if sum(found) >= _LEAST_SHARE_TOGETHER else 0


def outlying_finding(share: float, where: Places, rest: float | None, target: str) -> Finding:
    lines = ", ".join(map(where.of, range(len(where))))
    message = f"{share:.0%} of the squared error comes from {lines}."
    message += "" if rest is None else f" On the other rows, R² is {rest:.2f}."
    return finding("outlying_rows", f"{message} Check for a slip in the data.", [target])


def outlying_rows(scored: Scored, places: Places, target: str) -> Iterator[Finding]:
    shares = _worst(scored, places)
    if count := count_outlying(list(shares.values()), len(places), scored.score("r2", None)):
        rows = list(shares)[:count]
        rest = scored.take(np.delete(np.arange(len(places)), rows)).score("r2", None)
        share = sum(shares[row] for row in rows)
        yield outlying_finding(share, places.take(np.array(rows)), rest, target)
