"""The default: compares a linear model, `additive`, `trees` and their blend, out of fold."""

import time
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from app.learners.base import Learner, OutOfFold, Shape, Solution, TrainingSet
from app.learners.blend import Blend, blended, blended_scores, flexible_learners
from app.learners.family_choice import FamilyChoice
from app.learners.generalised import Generalised
from app.learners.solvers.folds import folds_of, refitted, sample_of
from app.model.families import Family
from app.model.weights import mean, of_rows
from app.results.cards import Candidate
from app.threads import one_blas_thread

_FEWEST_ROWS = 50
_MOST_ROWS, _MOST_CELLS = 50_000, 2e6
_MOST_CLASSES = {"additive": 10, "trees": 30}
_MOST_NUMBERS = {"additive": 200, "trees": 2000}
_SHARES_OF_TREES = (0.2, 0.35, 0.5, 0.65, 0.8)
_MORE_FOR_TREES = 0.1
"""Out of fold they are one model, but served they are the mean of five, which is better."""
_SHARE_OF_NO_MATTER = 0.003
_LOG_LIKELIHOOD_OF_CHANCE = 3
_NOTHING_LEFT = 0.003
_ROWS_THAT_OUTWEIGH_A_PENALTY = 500
"""For each column."""


@dataclass
class _Entry:
    model_type: str
    learner: Learner
    solution: Solution | None
    out_of_fold: OutOfFold
    loss: float
    seconds: float

    def as_candidate(self, is_chosen: bool) -> Candidate:
        seconds = round(self.seconds, 3)
        return Candidate(
            model_type=self.model_type, loss=self.loss, seconds=seconds, chosen=is_chosen
        )


class Auto(FamilyChoice):
    tasks = ("classification", "regression")
    is_flexible = True

    linear_type: str
    linear: Generalised
    most_bytes: float

    def for_shape(self, shape: Shape) -> Self:
        return self.model_copy(update={"linear": self.linear.for_shape(shape)})

    def memory(self, shape: Shape) -> int:
        return self.linear.memory(shape)

    def _flexible(self, shape: Shape) -> dict[str, Learner]:
        """But for those that would take too long, or too much memory."""
        return {
            name: learner
            for name, learner in flexible_learners(self.family, shape).items()
            if shape.outputs <= _MOST_CLASSES[name]
            and shape.dense <= _MOST_NUMBERS[name]
            and shape.matrix_bytes + learner.memory(shape) <= self.most_bytes
        }

    def fit(self, data: TrainingSet) -> Solution:
        shape = data.shape
        rows = sample_of(data, min(_MOST_ROWS, _MOST_CELLS / (shape.dense + shape.blocks + 1)))
        sample = replace(data.take(rows), held_out=data.held_out)
        if len(rows) < len(data) and _has_plenty(sample):  # the folds' models won't be served
            sample = replace(sample, most_folds=2)
        if len(data) < _FEWEST_ROWS or not self._flexible(shape) or not folds_of(sample):
            return replace(self.linear.fit(data), chosen=(self.linear_type, self.linear))
        contest = _Contest(sample, self.family_for(data))
        with one_blas_thread():  # more only get in each other's way on so few rows
            contest.enter_linear(self.linear_type, self.linear)
        for name, learner in self._flexible(sample.shape).items():
            data.on_progress(len(contest.entries) / 4)
            if name in self._flexible(shape) and not contest.is_perfect():
                contest.enter(name, learner)
        if len(contest.entries) == 3:
            contest.enter_blend(self.family)
        data.on_progress(0.75)
        chosen = contest.winner()
        learner = self._flexible(shape).get(chosen.model_type, chosen.learner)
        judged = OutOfFold(rows[chosen.out_of_fold.rows], chosen.out_of_fold.scores)
        if chosen.solution and len(rows) == len(data) and not data.whole:
            solution = chosen.solution
        else:
            solution = learner.fit(replace(data, on_progress=lambda share: None))
        return replace(
            solution,
            out_of_fold=lambda: judged,
            chosen=(chosen.model_type, learner),
            candidates=[entry.as_candidate(entry is chosen) for entry in contest.entries],
        )


def _has_plenty(data: TrainingSet) -> bool:
    """Whether two folds of five tell the candidates apart, and can choose a threshold."""
    rarest = np.bincount(data.target).min() if data.class_count else len(data)
    return len(data) >= _MOST_ROWS / 2 and bool(rarest >= _MOST_ROWS / 25)


@dataclass
class _Contest:
    """Every entry is judged on the same folds. They come from the simplest on."""

    data: TrainingSet
    family: Family
    entries: list[_Entry] = field(default_factory=list)

    def enter_linear(self, model_type: str, learner: Generalised) -> None:
        """With the usual penalty, unless a weaker or a stronger one is clearly better."""
        started, name, tried = time.perf_counter(), learner.strength_name, []
        for factor in (1, 30, 1 / 30):
            variant = learner.model_copy(update={name: getattr(learner, name) * factor})
            judged = refitted(variant.fit, self.data, folds_of(self.data))
            assert judged
            tried.append(_Entry(model_type, variant, None, judged, self._loss(judged), 0))
            if len(self.data) > _ROWS_THAT_OUTWEIGH_A_PENALTY * self.data.matrix.width:
                break
        best = self._first_as_good(tried)
        self.entries.append(replace(best, seconds=time.perf_counter() - started))

    def enter(self, model_type: str, learner: Learner) -> None:
        started, solution = time.perf_counter(), learner.fit(self.data)
        judged = solution.out_of_fold and solution.out_of_fold()
        assert judged
        loss, seconds = self._loss(judged), time.perf_counter() - started
        self.entries.append(_Entry(model_type, learner, solution, judged, loss, seconds))

    def enter_blend(self, family: str) -> None:
        additive, trees = self.entries[-2:]
        assert additive.solution and trees.solution

        def judged(share: float) -> OutOfFold:
            return blended_scores(additive.out_of_fold, trees.out_of_fold, share)

        loss, share = min((self._loss(judged(share)), share) for share in _SHARES_OF_TREES)
        learner = Blend.parse({"family": family, "trees_share": round(share + _MORE_FOR_TREES, 2)})
        solution = blended(additive.solution, trees.solution, learner.trees_share)
        seconds = additive.seconds + trees.seconds
        self.entries.append(_Entry("blend", learner, solution, judged(share), loss, seconds))

    def _loss(self, judged: OutOfFold) -> float:
        """Log loss, RMSE or mean deviance."""
        data, (rows, scores) = self.data, judged
        if scores.shape[1] > data.outputs:  # a softmax, where training has only two of the classes
            scores = scores[:, 1:] - scores[:, :1]
        if (offset := data.matrix.offset) is not None:
            scores = scores + offset[rows, None]
        scores = scores.clip(*data.bounds) if data.bounds else scores
        loss = mean(self.family.loss(scores.T, data.target[rows]), of_rows(data.row_weights, rows))
        return loss if self.family.has_classes else 2 * loss if self.family.power else loss**0.5

    def is_perfect(self) -> bool:
        """Whether the linear model leaves nothing worth learning."""
        spread = float(self.data.target.std())
        return self.family.is_rescalable and self.entries[0].loss <= _NOTHING_LEFT * spread

    def winner(self) -> _Entry:
        """Trees alone are no easier to read than a blend, so they have to be the best."""
        best, (linear, *flexible) = min(self.entries, key=lambda entry: entry.loss), self.entries
        if self._first_as_good([linear, best]) is linear:
            return linear
        is_as_good = flexible[0].loss <= (1 + _SHARE_OF_NO_MATTER) * best.loss
        return flexible[0] if flexible[0].model_type == "additive" and is_as_good else best

    def _first_as_good(self, entries: list[_Entry]) -> _Entry:
        """Practically as good as the best, or not faulted by so few rows."""
        best = min(entry.loss for entry in entries)
        # A row's log-likelihood is its log loss, or about the log of the RMSE.
        untold = _LOG_LIKELIHOOD_OF_CHANCE / len(entries[0].out_of_fold.rows)
        slack = max(_SHARE_OF_NO_MATTER * best, untold * (1 if self.family.has_classes else best))
        return next(entry for entry in entries if entry.loss <= best + slack)
