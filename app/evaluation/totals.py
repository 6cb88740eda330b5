"""Metrics of more rows than memory holds, from sums and fine histograms that can be added up."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from app.errors import Finding
from app.evaluation.curves import Ranking
from app.evaluation.metrics import Decisions, Scored, ScoreName
from app.evaluation.uncertainty import Z, brier_scores, calibration_bins
from app.evaluation.worst_rows import SHOWN, count_outlying, outlying_finding, worst_row
from app.model.arrays import Floats, Ints, Mask
from app.model.families import Tweedie
from app.model.model import ABSTAIN, Model
from app.results.metrics import Baseline, Calibration, WorstRow
from app.results.reports import Report
from app.tables.places import Places

_STEPS_OF_A_LOGIT = 2**14
"""Shared among the classes, but at most a quarter of them for one."""
_FURTHEST_LOGIT = 36
_BIN_BITS = 20
_THOUSANDTHS = np.arange(1001) / 1000


class Histogram(NamedTuple):
    keys: Ints
    lows: Floats
    """The lowest score under each key."""
    weights: Floats
    """[key, (no, yes)]"""

    @classmethod
    def of(cls, keys: Ints, scores: Floats, weights: Floats) -> "Histogram":
        distinct, places = np.unique(keys, return_inverse=True)
        np.minimum.at(lows := np.full(len(distinct), np.inf), places, scores)
        return cls(distinct, lows, np.column_stack([np.bincount(places, x) for x in weights.T]))

    def rows(self, kept: Mask | slice = slice(None)) -> tuple[Ints, Floats, Mask, Floats]:
        """As weighted rows: their keys above the bin, scores, whether yes, and weights."""
        place, is_yes = np.nonzero(weights := self.weights[kept])
        keys, lows = self.keys[kept][place] >> _BIN_BITS, self.lows[kept][place]
        return keys, lows, is_yes > 0, weights[place, is_yes]


def _merged(*histograms: Histogram) -> Histogram:
    return Histogram.of(*map(np.concatenate, zip(*histograms, strict=True)))


@dataclass(frozen=True)
class Totals:
    rows: int
    sums: dict[str, float]
    """Each is weighted."""
    worst: Floats
    """[row, (squared error, truth, prediction, position)]"""
    histograms: dict[str, Histogram]
    """`ranks` by class and score; with more than two, `choices` by true and likeliest class."""

    @classmethod
    def of(
        cls, scored: Scored, covered: Mask | None, places: Places, threshold: float | None
    ) -> Self:
        truth = scored.truth
        weights = np.ones(len(truth)) if scored.weights is None else scored.weights
        worst: Floats
        if scored.classes:
            by_row = {
                "log_loss": scored.log_losses,
                "brier": brier_scores(truth, scored.outputs, scored.positive),
            }
            worst, histograms = np.empty((0, 4)), _histograms(scored, weights, threshold)
        else:
            by_row = _errors(scored, scored.outputs, "") | _errors(scored, scored.guesses, "guess ")
            shifted = truth - scored.prior[0]
            by_row |= {"truth": shifted, "truth squared": shifted**2}
            if covered is not None:
                by_row["covered"] = 1.0 * covered
            columns = by_row["mse"] * weights, truth, scored.outputs[:, 0], places.positions
            worst, histograms = _worst(np.column_stack(columns)), {}
        sums = {name: float(values @ weights) for name, values in by_row.items()}
        return cls(len(truth), sums | {"weight": float(weights.sum())}, worst, histograms)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.rows + other.rows,
            {name: total + other.sums[name] for name, total in self.sums.items()},
            _worst(np.concatenate([self.worst, other.worst])),
            {name: _merged(own, other.histograms[name]) for name, own in self.histograms.items()},
        )

    def mean(self, name: str) -> float:
        return self.sums[name] / self.sums["weight"]

    @property
    def coverage(self) -> float | None:
        return self.mean("covered") if "covered" in self.sums else None

    @property
    def worst_shares(self) -> Floats:
        """Of the squared error."""
        return np.asarray(self.worst[:, 0] / (self.sums.get("mse") or 1))

    def worst_places(self, like: Places) -> Places:
        return replace(like, positions=self.worst[:, 3].astype(np.int64))

    def worst_rows(self, like: Places) -> list[WorstRow]:
        places, shares = self.worst_places(like), self.worst_shares.tolist()
        return [
            worst_row(places, row, actual, predicted, shares[row])
            for row, (_, actual, predicted, _) in enumerate(self.worst.tolist())
        ]

    def to_data(self) -> dict[str, Any]:
        return asdict(self) | {"histograms": {k: tuple(x) for k, x in self.histograms.items()}}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        histograms = {name: Histogram(*parts) for name, parts in data["histograms"].items()}
        return cls(data["rows"], data["sums"], data["worst"], histograms)


def _worst(rows: Floats) -> Floats:
    rows = rows[np.argpartition(-rows[:, 0], SHOWN)[:SHOWN]] if len(rows) > SHOWN else rows
    return np.asarray(rows[np.lexsort((rows[:, 3], -rows[:, 0]))])


def _errors(scored: Scored, outputs: Floats, prefix: str) -> dict[str, Floats]:
    errors = scored.truth - outputs[:, 0]
    by_row = {"mse": errors**2, "mae": abs(errors)}
    if isinstance(family := scored.family, Tweedie):
        is_defined = family.admits(float(scored.truth.min()))
        by_row["deviance"] = (
            family.deviances(scored.truth, outputs[:, 0]) if is_defined else errors * np.nan
        )
    return {prefix + name: values for name, values in by_row.items()}


def _histograms(scored: Scored, weights: Floats, threshold: float | None) -> dict[str, Histogram]:
    """No bin spans the threshold, or one of three decimals."""
    truth, outputs, count = scored.truth, scored.outputs, scored.outputs.shape[1]
    edges = np.union1d(_THOUSANDTHS, [threshold or 0])
    steps = _STEPS_OF_A_LOGIT / max(count, 4)

    def by_side(is_yes: Mask) -> Floats:
        return np.column_stack([weights * ~is_yes, weights * is_yes])

    def of_class(label: int) -> Histogram:
        scores = outputs[:, label]
        with np.errstate(divide="ignore"):
            logits = np.log(scores / (1 - scores)).clip(-_FURTHEST_LOGIT, _FURTHEST_LOGIT)
        bins = ((logits + _FURTHEST_LOGIT) * steps).astype(np.int64) + edges.searchsorted(
            scores, "right"
        )
        return Histogram.of((label << _BIN_BITS) + bins, scores, by_side(truth == label))

    if scored.positive is not None:
        return {"ranks": of_class(scored.positive)}
    likeliest, top = outputs.argmax(axis=1), outputs.max(axis=1)
    keys = ((truth.astype(np.int64) * count + likeliest) << _BIN_BITS) + edges.searchsorted(
        top, "right"
    )
    choices = Histogram.of(keys, top, by_side(truth == likeliest))
    return {"ranks": _merged(*map(of_class, range(count))), "choices": choices}


@dataclass(frozen=True, kw_only=True)
class Summed(Scored):
    """Its rows are a sample, for plots and intervals. Its scores are those of all the rows."""

    totals: Totals

    @classmethod
    def of(cls, sample: Scored, totals: Totals) -> Self:
        return cls(
            **{each.name: getattr(sample, each.name) for each in fields(Scored)}, totals=totals
        )

    @cached_property
    def sample(self) -> Scored:
        return Scored(**{each.name: getattr(self, each.name) for each in fields(Scored)})

    def take(self, rows: Ints) -> Scored:
        return self.sample.take(rows)

    @cached_property
    def rankings(self) -> dict[int, Ranking]:
        ranks, rankings = self.totals.histograms["ranks"], {}
        labels, starts = np.unique(ranks.keys >> _BIN_BITS, return_index=True)
        for label, own in zip(
            labels.tolist(), map(slice, starts, [*starts[1:], None]), strict=True
        ):
            _, scores, is_yes, weights = ranks.rows(own)
            rankings[label] = Ranking(is_yes, scores, weights)
        return rankings

    def decisions(self, threshold: float | None) -> Decisions:
        if (positive := self.positive) is not None:
            _, scores, is_yes, weights = self.totals.histograms["ranks"].rows()
            reached = scores >= (0.5 if threshold is None else threshold)
            truth, decided = (np.where(x, positive, 1 - positive) for x in (is_yes, reached))
            return Decisions(truth, decided, weights)
        cells, top, _, weights = self.totals.histograms["choices"].rows()
        truth, likeliest = np.divmod(cells, self.outputs.shape[1])
        return Decisions(truth, np.where(top < (threshold or 0), ABSTAIN, likeliest), weights)

    def calibration(self) -> Calibration:
        histogram = self.totals.histograms["choices" if self.positive is None else "ranks"]
        bins = calibration_bins(*histogram.rows()[1:])
        return Calibration(brier=self.totals.mean("brier"), bins=bins)

    def score(self, name: ScoreName, threshold: float | None) -> float | None:
        if name in ("accuracy", "auc", "average_precision"):
            return super().score(name, threshold)
        return self._from_sums(name, "")

    def _from_sums(self, name: ScoreName, prefix: str) -> float | None:
        totals = self.totals
        if name == "deviance":
            return None if np.isnan(total := totals.sums[prefix + name]) else total
        if name == "rmse":
            return float(totals.mean(prefix + "mse") ** 0.5)
        if name == "r2":
            return 1 - totals.mean(prefix + "mse") / self._variance if self._variance > 0 else None
        return totals.mean(prefix + name)

    @property
    def _variance(self) -> float:
        return self.totals.mean("truth squared") - self.totals.mean("truth") ** 2

    def baseline(self) -> Baseline:
        if self.classes is None:
            baseline = Baseline(prediction=float(self.prior[0]))
            for name in self.score_names:
                baseline[name] = self._from_sums(name, "guess ")
            return baseline
        truth, _, weights = self.decisions(None)
        labels = np.flatnonzero(support := np.bincount(truth, weights).astype(float))
        guesses = np.broadcast_to(self.prior, (len(labels), len(self.prior)))
        by_class = Scored(
            labels, guesses, self.classes, self.positive, self.prior, weights=support[labels]
        )
        return by_class.baseline()

    def interval(
        self, name: ScoreName, threshold: float | None = None
    ) -> tuple[float, float] | None:
        """The sample's, around the true score. More rows of the same groups may tell no more."""
        ends, own = self.sample.interval(name, threshold), self.sample.score(name, threshold)
        if ends is None or own is None or (score := self.score(name, threshold)) is None:
            return None
        shrink = (len(self.truth) / self.totals.rows) ** 0.5 if self.groups is None else 1
        low, high = (score + (end - own) * shrink for end in ends)
        if self.classes is None:
            ends = self._by_worst_rows(name, score)
            low, high = min(low, *ends), max(high, *ends)
        return (low, high) if name in ("rmse", "mae") else (low, min(high, 1))

    def _by_worst_rows(self, name: ScoreName, score: float) -> tuple[float, float]:
        """The doubt that comes from those few alone, which a sample will seldom have."""
        totals = self.totals
        squares, truth, predicted, _ = totals.worst.T
        errors, pulls = abs(truth - predicted), totals.worst_shares
        weights = squares / (errors**2).clip(1e-300)
        if name == "mae":
            pulls = weights * errors / (totals.sums["mae"] or 1)
        elif name == "r2":  # a wild true value swells the variance too
            distances = truth - self.prior[0] - totals.mean("truth")
            pulls = pulls - weights * distances**2 / (self._variance * totals.sums["weight"])
        reach = Z * float(np.linalg.norm(pulls))
        less, more = max(1 - reach, 0), 1 + reach
        if name == "r2":
            return 1 - (1 - score) * more, 1 - (1 - score) * less
        power = 0.5 if name == "rmse" else 1
        return score * less**power, score * more**power

    @property
    def outlying_count(self) -> int:
        shares = self.totals.worst_shares.tolist()
        return count_outlying(shares, self.totals.rows, self.score("r2", None)) if shares else 0

    def outlying_rows(self, like: Places, target: str) -> Iterator[Finding]:
        if count := self.outlying_count:
            where = self.totals.worst_places(like).take(np.arange(count))
            yield outlying_finding(self.totals.worst_shares[:count].sum(), where, None, target)


def held_out_scores(report: Report, model: Model) -> Scored:
    scored = Scored.from_data(report, model)
    return Summed.of(scored, Totals.from_data(report["totals"])) if "totals" in report else scored
