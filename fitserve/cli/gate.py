"""Bounds on a model's scores, so that a pipeline can stop at a bad one."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from fitserve.cli.exits import FAILED_GATE, stop
from fitserve.cli.options import pairs
from fitserve.scores import SCORES, plain

_METAVAR = "SCORE=VALUE"
Least = Annotated[
    list[str] | None, Option("--min", metavar=_METAVAR, help="Exit with 4 below it, as in auc=0.8.")
]
Most = Annotated[
    list[str] | None, Option("--max", metavar=_METAVAR, help="Exit with 4 above it, as in rmse=5.")
]


@dataclass
class Gate:
    least: dict[str, float]
    most: dict[str, float]

    @classmethod
    def of(cls, least: list[str] | None, most: list[str] | None, waits: bool = True) -> "Gate":
        gate = cls(_bounds(least), _bounds(most))
        if (least or most) and not waits:
            stop("--min and --max need the job's end, so leave out --no-wait.")
        return gate

    def check(self, scores: dict[str, Any]) -> None:
        """A score that is undefined fails."""
        if absent := [name for name in (*self.least, *self.most) if name not in scores]:
            present = ", ".join(name for name in SCORES if name in scores)
            stop(f"This model has no {absent[0]}. It has {present}.")
        failures = [
            f"{name} is {plain(scores[name])}, and must be at {word} {bound:g}."
            for word, sign, bounds in (("least", 1, self.least), ("most", -1, self.most))
            for name, bound in bounds.items()
            if scores[name] is None or not sign * scores[name] >= sign * bound
        ]
        if failures:
            stop(" ".join(failures), FAILED_GATE)


def _bounds(given: list[str] | None) -> dict[str, float]:
    bounds = {}
    for name, text in pairs(given).items():
        if name not in SCORES:
            stop(f"There is no score {name!r}. Choose from {', '.join(SCORES)}.")
        try:
            bounds[name] = float(text)
        except ValueError:
            stop(f"The bound on {name} must be a number, not {text!r}.")
    return bounds
