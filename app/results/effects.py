"""The reply of /effects."""

from typing import NotRequired

from typing_extensions import TypedDict

from app.model.arrays import Label
from app.results.base import ModelRef, Result

_OfClass = TypedDict("_OfClass", {"class": NotRequired[Label | None]})  # `class` is a keyword


class Positions(Result, total=False):
    points: list[float] | list[str] | None
    """Numbers, dates, or seconds for a time or a duration. Between them the effect is a straight
    line. Beyond the ends, a linear model's goes on, and an additive model's is flat."""
    levels: list[str] | None
    """Any level that isn't listed has an effect of 0."""


class Effect(Positions, _OfClass):
    term: str
    columns: list[str]
    """One, or two for a surface."""
    axes: NotRequired[list[Positions] | None]
    """A surface's points or levels, for each of its columns."""
    values: list[float] | list[list[float]]
    """For each point or level. A surface has a row for each of its first column's."""


class EffectTable(Result):
    link: str
    baseline: list[float]
    """With a row's effects, it adds up to the score. Three or more classes have one each."""
    terms: list[Effect]


class _OfModel(Result):
    model: ModelRef


class Effects(_OfModel, EffectTable):
    pass
