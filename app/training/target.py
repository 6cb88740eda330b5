"""What the target column asks for: a number, or which classes."""

import re
from dataclasses import dataclass

import numpy as np

from app.errors import Invalid, listed, quoted
from app.learners.registry import LEARNERS
from app.model.arrays import Ints, Label, Mask, Truth
from app.model.encoder import LARGEST_NUMBER
from app.model.labels import NO_LABEL, find_class
from app.model.values import Spelling, level_key
from app.results.metrics import Task
from app.tables.column import Column
from app.training.spec import TrainSpec

MOST_CLASSES = 1000
_MOST_AMBIGUOUS = 20
_PLACE_CODE = re.compile("(?!NO|OK)[A-Z]{2}|EMEA|APAC|APJ|LATAM|AMER|ASIA|MEA|EUR")
_YES_AND_NO = [("1", "0"), ("1", "-1"), ("true", "false"), ("yes", "no"), ("y", "n"), ("t", "f")]


@dataclass(frozen=True)
class Target:
    name: str
    spelling: Spelling
    values: Truth
    """For every row of the table: the number, or the index into `classes`."""
    classes: list[Label] | None = None
    positive: int | None = None

    @property
    def task(self) -> Task:
        return "regression" if self.classes is None else "classification"

    @property
    def positive_class(self) -> Label | None:
        return (
            None if self.classes is None or self.positive is None else self.classes[self.positive]
        )


def has_target(column: Column) -> Mask:
    if column.is_numeric:
        return ~column.missing
    codes, levels = column.coded
    absent = np.array([level.casefold() in NO_LABEL for level in levels])
    others = [level for level, gone in zip(levels, absent, strict=True) if not gone]
    if any(_PLACE_CODE.fullmatch(level) for level in others):
        absent &= np.array(levels) != "NA"  # there, it is Namibia or North America
    if "+" not in others and len(others) > 2:
        absent |= np.array(levels) == "-"
    known: Mask = ~absent[codes]
    return known


def read_target(column: Column, rows: Ints, spec: TrainSpec, previous: Label | None) -> Target:
    """`previous` is the positive class of this model's last version."""
    name = quoted(column.name)
    if column.type == "date":
        raise Invalid("invalid_target", f"The target {name} holds dates. Give numbers or classes.")
    used = column.numbers[rows] if column.is_numeric else column.coded.codes[rows]
    if used.min() == used.max():
        only = used[0].item() if column.is_numeric else column.coded.levels[int(used[0])]
        detail = f"The target {name} is {quoted(only)} in every usable row, so there is nothing"
        raise Invalid("single_class", f"{detail} to learn. It needs at least two values.")
    if _task(column, used, spec) == "classification":
        return _classes(column, rows, spec, previous)
    if not column.is_numeric:
        word = next((x for x in column.coded.levels if column.spelling.number(x) is None), None)
        raise Invalid(
            "invalid_target",
            f"Regression needs numbers, but the target {name} is read as text"
            + (f", such as {quoted(word)}" if word else "")
            + ". Mend it, set na_values or column_types, or train a classifier.",
        )
    if abs(used).max() > LARGEST_NUMBER:
        detail = f"The target {name} has a value beyond ±{LARGEST_NUMBER:g}. Rescale it."
        raise Invalid("value_too_large", detail)
    return Target(column.name, column.spelling, column.numbers)


def _task(column: Column, used: Truth, spec: TrainSpec) -> Task:
    if spec.task:
        return spec.task
    if spec.model_type != "auto" and len(tasks := LEARNERS[spec.model_type].tasks) == 1:
        return tasks[0]
    if not column.is_numeric or len(distinct := np.unique(used)) == 2:
        return "classification"
    if len(distinct) <= _MOST_AMBIGUOUS and not (distinct % 1).any():
        raise Invalid(
            "ambiguous_task",
            f"The target {quoted(column.name)} has {len(distinct)} whole numbers, which could be "
            "classes or amounts. Set task to 'classification' or 'regression'.",
        )
    return "regression"


def _classes(column: Column, rows: Ints, spec: TrainSpec, previous: Label | None) -> Target:
    codes, levels = column.coded
    counts = np.bincount(codes[rows], minlength=len(levels))
    present = np.flatnonzero(counts)
    if len(present) > min(MOST_CLASSES, max(_MOST_AMBIGUOUS, len(rows) / 2)):
        raise Invalid(
            "too_many_classes",
            f"The target {quoted(column.name)} has {len(present):,} values in {len(rows):,} rows, "
            f"too many for classes (at most {MOST_CLASSES:,}, and half the rows). "
            "For an amount, use task=regression.",
        )
    labels = _typed([levels[i] for i in present])
    order = sorted(range(len(labels)), key=lambda i: labels[i])
    classes, present = [labels[i] for i in order], present[order]
    renumber = np.full(len(levels), -1)
    renumber[present] = np.arange(len(present))
    positive = _positive(classes, counts[present], spec, previous) if len(classes) == 2 else None
    return Target(column.name, column.spelling, renumber[codes], classes, positive)


def _typed(levels: list[str]) -> list[Label]:
    keys = [level_key(level) for level in levels]
    if set(keys) == {"true", "false"}:
        return [key == "true" for key in keys]
    if all(re.fullmatch(r"-?(0|[1-9]\d{0,17})", key, re.ASCII) for key in keys):
        return [int(key) for key in keys]
    if all(re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", key, re.ASCII) for key in keys):
        return [float(key) for key in keys]
    return list(levels)


def require_class(label: Label, classes: list[Label], field: str) -> int:
    if (found := find_class(label, classes)) is None:
        detail = f"{field} names {quoted(label)}, but the classes are {listed(classes)}."
        raise Invalid("unknown_class", detail)
    return found


def _positive(classes: list[Label], counts: Ints, spec: TrainSpec, previous: Label | None) -> int:
    if spec.positive_class is not None:
        return require_class(spec.positive_class, classes, "positive_class")
    if previous is not None and (found := find_class(previous, classes)) is not None:
        return found
    for yes, no in _YES_AND_NO:
        found = find_class(yes, classes)
        if found is not None and find_class(no, classes) is not None:
            return found
    return int(counts[1] <= counts[0])
