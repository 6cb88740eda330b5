"""Passes over settled partitions: for a solver, and for the metrics."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial, reduce
from operator import add
from typing import Any, TypeVar

import numpy as np

from app.evaluation.metrics import COVERAGE_LEVEL, Scored
from app.evaluation.totals import Totals
from app.features.fitting import encode
from app.learners.base import Rows, TrainingSet
from app.model.arrays import Floats, Ints
from app.model.model import Model
from app.model.weights import of_rows
from app.partitions.rules import Rules
from app.partitions.settling import DROPPED, TEST, TRAIN, Task, load
from app.partitions.shelf import Shelf
from app.partitions.spread import Pass, Spread
from app.results.metrics import RowCounts
from app.results.reports import KnownRows
from app.tables.places import Places
from app.training.outline import Outline, Recipe
from app.training.progress import Progress

T = TypeVar("T")
Item = tuple[Task, frozenset[int]]
_CELLS_IN_A_BLOCK = 2**21
"""The system clears any much larger array anew, which takes as long as the work on it."""


@dataclass
class Partitioned:
    """Training's `AllRows`."""

    shelf: Shelf
    rules: Rules
    spread: Spread
    items: list[Item]
    sizes: list[dict[int, int]]
    """Of each partition, by side."""
    outlines: dict[int, Outline]
    counts: RowCounts
    known: KnownRows
    progress: Progress

    @property
    def partitions(self) -> int:
        return len(self.items)

    @property
    def held_out(self) -> Outline:
        return self.outlines[TEST]

    def outline(self, with_held_out: bool) -> Outline:
        train, test = self.outlines[TRAIN], self.outlines[TEST]
        return train + test if with_held_out else train

    def rows(self, recipe: Recipe, with_held_out: bool) -> Rows:
        items = self._having(TRAIN, TEST) if with_held_out else self._having(TRAIN)
        task = partial(_training_sets, self.shelf, self.rules, recipe, with_held_out)
        return _Passes(self.spread.loaded(task, items), len(items), self.progress)

    def totals(self, model: Model, prior: Floats) -> Totals:
        side = TEST if self.counts["test"] else TRAIN
        task = partial(_totals, self.shelf, self.rules, model, prior, side)
        return reduce(add, self.spread.map(task, self._having(side)))

    def _having(self, *sides: int) -> list[Item]:
        return [
            x for x, own in zip(self.items, self.sizes, strict=True) if any(map(own.get, sides))
        ]


@dataclass
class _Passes:
    run: Pass
    count: int
    progress: Progress
    done: int = field(default=0)

    def reduce(self, term: Callable[[TrainingSet], T], merge: Callable[[T, T], T] = add) -> T:
        self.done += 1
        result: T = reduce(merge, self._reported(self.run(partial(_merged, term, merge))))
        return result

    def _reported(self, results: Iterator[Any]) -> Iterator[Any]:
        """Nobody knows how many passes are left, so each takes a third of what remains."""
        progress = self.progress
        start, end = progress.share, 0.9 if progress.share < 0.9 else 0.99
        advance = progress.enter(f"fitting, pass {self.done}", start, start + (end - start) / 3)
        for number, result in enumerate(results, 1):
            advance(number / self.count)
            yield result


def _merged(
    term: Callable[[TrainingSet], T], merge: Callable[[T, T], T], blocks: Iterable[TrainingSet]
) -> T:
    return reduce(merge, map(term, blocks))


def _in_blocks(rows: Ints, width: int) -> list[Ints]:
    return np.array_split(rows, min(len(rows) * width // _CELLS_IN_A_BLOCK + 1, len(rows)))


def _training_sets(
    shelf: Shelf, rules: Rules, recipe: Recipe, with_held_out: bool, item: Item
) -> Iterator[TrainingSet]:
    typed, sides, _ = load(shelf, rules, *item)
    is_used = sides != DROPPED if with_held_out else sides == TRAIN
    for rows in _in_blocks(np.flatnonzero(is_used), recipe.encoder.dense_width):
        yield recipe.training_set(typed.features, typed.target, rows, of_rows(typed.weights, rows))


def _totals(
    shelf: Shelf, rules: Rules, model: Model, prior: Floats, side: int, item: Item
) -> Totals:
    typed, sides, positions = load(shelf, rules, *item)

    def of_block(rows: Ints) -> Totals:
        outputs = model.outputs(matrix := encode(model.encoder, typed.features, rows))
        scored = Scored(
            truth=typed.target[rows],
            outputs=outputs,
            classes=model.classes,
            positive=model.positive,
            prior=prior,
            weights=of_rows(typed.weights, rows),
            exposures=of_rows(typed.exposures, rows),
            family=model.family,
        )
        covered = None
        if side == TEST and model.has_intervals:
            covered = model.covers(matrix, outputs, scored.truth, COVERAGE_LEVEL)
        return Totals.of(scored, covered, Places(positions[rows]), model.threshold)

    return reduce(add, map(of_block, _in_blocks(np.flatnonzero(sides == side), len(prior))))
