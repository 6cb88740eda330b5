"""What the target column asks for: a number, or which classes."""

import re
from dataclasses import dataclass, replace

import numpy as np

from app.errors import Invalid, listed, quoted
from app.learners.registry import LEARNERS
from app.model.arrays import Floats, Ints, Label, Mask, Truth
from app.model.fields import CategoryField, Field
from app.model.labels import NO_LABEL, no_label_words
from app.model.values import level_key, read_number
from app.results.metrics import Task
from app.tables.columns.cells import TextCells
from app.tables.columns.column import Column
from app.tables.columns.places import are_places
from app.training.spec import TrainSpec

MOST_CLASSES = 1000
_MOST_AMBIGUOUS = 20


@dataclass(frozen=True)
class Target:
    field: Field
    values: Truth
    """For every row of the table: the number, or the index into `classes`."""
    classes: list[Label] | None = None
    positive: int | None = None

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def task(self) -> Task:
        return "regression" if self.classes is None else "classification"

    @property
    def positive_class(self) -> Label | None:
        if self.classes is None or self.positive is None:
            return None
        return self.classes[self.positive]

    def find(self, label: Label) -> int | None:
        place = int(self.field.read(label))
        return place if place >= 0 else None

    def place_of(self, label: Label, option: str) -> int:
        """Of the class that the request's `option` names."""
        if (place := self.find(label)) is None:
            classes = listed(self.classes or ())
            detail = f"{option} names {quoted(label)}, but the classes are {classes}."
            raise Invalid("unknown_class", detail)
        return place


def has_target(column: Column) -> Mask:
    if not isinstance(column.field, CategoryField):
        return ~column.missing
    levels = column.field.levels
    labels = [level for level in levels if level_key(level) not in NO_LABEL]
    kept = set(labels)
    if are_places(labels):
        kept.add("NA")  # there, it is Namibia or North America
    if "+" in labels or len(labels) < 2:
        kept.add("-")
    known: Mask = np.array([*(level in kept for level in levels), False])[column.values]
    return known


def read_target(
    column: Column, rows: Ints, weights: Floats | None, spec: TrainSpec, previous: Label | None
) -> Target:
    """`weights` are those of `rows`. `previous` is the last version's positive class."""
    name, field = quoted(column.name), column.field
    if column.type == "date":
        raise Invalid("invalid_target", f"The target {name} holds dates. Give numbers or classes.")
    used = column.values[rows]
    if used.min() == used.max():
        only = field.levels[used[0]] if isinstance(field, CategoryField) else used[0].item()
        detail = f"The target {name} is {quoted(only)} in every usable row, so there is nothing"
        raise Invalid("single_class", f"{detail} to learn. It needs at least two values.")
    if _task(column, used, spec) == "classification":
        column = column.with_levels() if column.is_numeric else column
        return _classes(column, rows, weights, spec, previous)
    if isinstance(field, CategoryField):
        word = next((level for level in field.levels if read_number(level, ".") is None), None)
        example = f", such as {quoted(word)}" if word else ""
        raise Invalid(
            "invalid_target",
            f"Regression needs numbers, but the target {name} is read as text{example}. "
            "Mend it, set na_values or column_types, or train a classifier.",
        )
    return Target(field, column.values)


def _task(column: Column, used: Truth, spec: TrainSpec) -> Task:
    if spec.task:
        return spec.task
    if spec.model_type != "auto" and len(tasks := LEARNERS[spec.model_type].tasks) == 1:
        return tasks[0]
    if spec.exposure or "family" in spec.hyperparameters | spec.search:
        return "regression"
    if not column.is_numeric or len(distinct := np.unique(used)) == 2:
        return "classification"
    is_spelled_out = column.type in ("time", "duration") and isinstance(column.cells, TextCells)
    if len(distinct) <= _MOST_AMBIGUOUS and is_spelled_out:
        return "classification"
    if len(distinct) <= _MOST_AMBIGUOUS and not (distinct % 1).any():
        raise Invalid(
            "ambiguous_task",
            f"The target {quoted(column.name)} has {len(distinct)} whole numbers, which could be "
            "classes or amounts. Set task to 'classification' or 'regression'.",
        )
    return "regression"


def _classes(
    column: Column, rows: Ints, weights: Floats | None, spec: TrainSpec, previous: Label | None
) -> Target:
    field = column.field
    assert isinstance(field, CategoryField)
    counts = np.bincount(column.values[rows], weights)
    present = np.flatnonzero(counts)
    if len(present) > min(MOST_CLASSES, max(_MOST_AMBIGUOUS, len(rows) / 2)):
        raise Invalid(
            "too_many_classes",
            f"The target {quoted(column.name)} has {len(present):,} values in {len(rows):,} rows, "
            f"too many for classes (at most {MOST_CLASSES:,}, and half the rows). "
            "For an amount, use task=regression.",
        )
    levels = [field.levels[i] for i in present]
    dropped = [x for x in field.levels if level_key(x) in NO_LABEL and x not in levels]
    labels = _typed(levels)
    order = sorted(range(len(labels)), key=lambda i: labels[i])
    field = replace(
        field,
        levels=tuple(levels[i] for i in order),
        na_values=(*field.na_values, *no_label_words(levels), *dropped),
    )
    values = field.read_column(column.cells).values.astype(np.intp)
    target = Target(field, values, [labels[i] for i in order])
    if len(labels) != 2:
        return target
    return replace(target, positive=positive_place(target, counts[present[order]], spec, previous))


def _typed(levels: list[str]) -> list[Label]:
    """As booleans or numbers, if that keeps them apart."""
    keys = [level_key(level) for level in levels]
    if len(set(keys)) < len(keys):
        return list(levels)
    if set(keys) == {"true", "false"}:
        return [key == "true" for key in keys]
    if all(re.fullmatch(r"-?(0|[1-9]\d{0,17})", key, re.ASCII) for key in keys):
        return [int(key) for key in keys]
    are_numbers = all(re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", key, re.ASCII) for key in keys)
    if are_numbers and len(set(map(float, keys))) == len(keys):
        return [float(key) for key in keys]
    return list(levels)


def positive_place(target: Target, counts: Truth, spec: TrainSpec, previous: Label | None) -> int:
    if spec.positive_class is not None:
        return target.place_of(spec.positive_class, "positive_class")
    if previous is not None and (place := target.find(previous)) is not None:
        return place
    has_negation = target.find(False) is not None or target.find(-1) is not None
    if has_negation and (place := target.find(1)) is not None:
        return place
    return int(counts[1] <= counts[0])
