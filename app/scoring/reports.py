"""What a worker makes of a stored version: each function's result is one route's reply."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple, cast, get_type_hints

import numpy as np
from pydantic import TypeAdapter

from app.errors import NotFound, listed, quoted
from app.evaluation import plots
from app.evaluation.curves import Ranking
from app.evaluation.effects import effect_table
from app.evaluation.metrics import Scored
from app.evaluation.seen import Prints, seen_rows
from app.evaluation.thresholds import Goals, best_points, operating_points
from app.evaluation.totals import held_out_scores
from app.model.arrays import Mask
from app.model.model import Model
from app.results.cards import Card
from app.results.effects import Effects
from app.results.life import Drift
from app.results.metrics import Metrics, Summary, Thresholds
from app.results.reports import Coefficients, Diagnostics, History, Report
from app.serving.predictor import Predictor
from app.storage.files import Store, unpickled

_FULL_CURVES = 20
_MOST_POINTS = 1_000_000


@dataclass
class Version:
    """Its files are read when they are first needed."""

    store: Store
    ref: str
    card: Card
    token: str
    model_sha256: str
    report_sha256: str

    @cached_property
    def predictor(self) -> Predictor:
        data = unpickled(self.store.verified("models", self.token, self.model_sha256))
        return Predictor(self.ref, Model.from_data(data, self.card))

    @cached_property
    def report(self) -> Report:
        return self.store.report(self.token, self.report_sha256)

    @property
    def scored(self) -> Scored:
        return held_out_scores(self.report, self.predictor.model)

    @property
    def on_new_rows(self) -> Scored:
        """The held-out rows. Without any, a model that can overfit has scores out of fold."""
        if "out_of_fold" not in self.report:
            return self.scored
        model = self.predictor.model
        return Scored(*self.report["out_of_fold"], model.classes, model.positive)

    def seen(self, prints: Prints) -> Mask:
        """Which of these rows it learned from. A report of format 1 has no hashes to tell by."""
        # Some of a coarse table's hashes stand for some kinds of row, and not for a sample.
        if "seen" not in self.report or ("seen_below" in self.report and self.report["is_coarse"]):
            return np.zeros(len(prints), bool)
        is_seen = np.ones(len(prints), bool)
        has_hash = prints <= np.uint64(self.report.get("seen_below", 2**64 - 1))
        is_seen[has_hash] = seen_rows(
            prints[has_hash], self.report["seen"], self.report["is_coarse"]
        )
        # If some of those that can be told were seen, any of the others may have been.
        return is_seen if is_seen[has_hash].any() else is_seen & has_hash

    def absent(self, part: str, why: str) -> NotFound:
        return NotFound("not_applicable", f"{self.ref} has no {part}, because {why}.")


class Rendered(NamedTuple):
    content: bytes
    etag: str


def rendered(version: Version, report: Callable[..., Any], *arguments: Any) -> Rendered:
    """As JSON of the function's declared type, unless it gives bytes."""
    if not isinstance(content := report(version, *arguments), bytes):
        adapter = _adapter(report)
        content = adapter.dump_json(adapter.validate_python(content), by_alias=True)
    return Rendered(content, f'"{hashlib.sha256(content).hexdigest()[:32]}"')


@cache
def _adapter(report: Callable[..., Any]) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(report)["return"])


def points_per_curve(model: Model, max_points: int) -> int:
    """Many classes share the points, so that a reply's size doesn't grow with their number."""
    curves = len(model.classes) if model.classes and model.positive is None else 1
    return max(2, min(max_points, min(max_points * _FULL_CURVES, _MOST_POINTS) // curves))


def metrics(version: Version, threshold: float | None, max_points: int) -> Metrics:
    points = points_per_curve(version.predictor.model, max_points)
    measures = version.scored.metrics(version.predictor.threshold(threshold), points)
    return Metrics(**version.report["context"], **measures, model=version.ref)


def summary(version: Version, threshold: float) -> Summary:
    return version.scored.summary(threshold)


def coefficients(version: Version) -> Coefficients:
    if "coefficients" not in version.report:
        raise version.absent("coefficients", f"it is not a linear model. {_instead(version)}")
    return Coefficients(**version.report["coefficients"], model=version.ref)


def effects(version: Version) -> Effects:
    if not (table := effect_table(version.predictor.model)):
        raise version.absent("effects", f"it is no sum of them. {_instead(version)}")
    return Effects(**table, model=version.ref)


def _instead(version: Version) -> str:
    if version.card["model_type"] == "additive":
        return f"GET /models/{version.ref}/effects shows the whole of it"
    return (
        "Its diagnostics rank the columns, and explain gives their shares of any prediction. "
        "With model_type=additive, /effects shows a whole model"
    )


def history(version: Version) -> History:
    if not (epochs := version.report["history"]):
        raise version.absent("history", "it has neither trees nor a gradient solver")
    by_name = {name: [epoch.get(name) for epoch in epochs] for name in epochs[0]}
    return cast(History, {"model": version.ref, **by_name})


def diagnostics(version: Version) -> Diagnostics:
    return Diagnostics(**version.report["diagnostics"], model=version.ref)


def thresholds(version: Version, goals: Goals, max_points: int) -> Thresholds:
    model, report = version.predictor.model, version.report
    if model.classes is None or model.positive is None or model.threshold is None:
        raise version.absent("operating points", "it doesn't have two classes")
    tuning, held_out = report["tuning"], version.scored.rankings[model.positive]
    chosen_by = Ranking(tuning["positive"], tuning["scores"], tuning.get("weights"))
    return Thresholds(
        model=version.ref,
        positive_class=model.classes[model.positive],
        threshold=model.threshold,
        chosen_on=tuning["chosen_on"],
        evaluated_on="test" if report["context"]["evaluated_on"] == "test" else "train",
        best=best_points(chosen_by, held_out, goals),
        points=operating_points(held_out, goals, max_points),
    )


def plot(
    version: Version,
    kind: Any,
    format: str,
    threshold: float | None,
    per_row: int,
    drift: Drift | None = None,
) -> bytes:
    if kind not in (kinds := plots.available(version.card)):
        why = plots.why_absent(kind, version.card) or "there is no such kind"
        raise version.absent(f"{quoted(kind)} plot", f"{why}. It has {listed(kinds)}")
    from app.evaluation.plots.draw import draw
    from app.evaluation.plots.style import Subject

    predictor = version.predictor
    threshold = predictor.threshold(threshold)
    return draw(kind, format, Subject(predictor.model, version.report, threshold, per_row, drift))


def onnx_file(version: Version) -> bytes:
    from app.export.to_onnx import to_onnx

    return to_onnx(version.predictor.model, version.ref)


def sql_file(version: Version, dialect: str, table: str) -> bytes:
    from app.export.to_sql import to_sql

    return to_sql(version.predictor.model, version.ref, dialect, table).encode()
