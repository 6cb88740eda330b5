"""Plots of how good a model is."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from app.evaluation.plots.style import ACCENT, COLOURS, QUIET, Subject, legend, short
from app.model.families import Tweedie
from app.model.weights import mean
from app.results.metrics import ClassCurves

_MOST_DOTS = 2000
_ROWS_BY_PREFIX = {"": "training", "val_": "held out", "stopping_": "early stopping"}
_DASHED: Any = {"color": QUIET, "linestyle": "--", "linewidth": 1}


def _unit_square(figure: Figure, title: str, x: str, y: str) -> Axes:
    return figure.add_subplot(
        title=title, xlabel=x, ylabel=y, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02)
    )


def _curves(subject: Subject) -> list[tuple[str, ClassCurves]]:
    """With their labels; of many classes, the ten with the lowest AUC."""
    drawn = [item for item in subject.scored.curves(500).items() if item[1]["roc"]]
    return sorted(drawn, key=lambda item: item[1]["auc"] or 0)[: len(COLOURS)]


def roc(figure: Figure, subject: Subject) -> None:
    title = f"ROC on {subject.rows}: AUC {subject.scored.score('auc', None):.3f}"
    axes = _unit_square(figure, title, "False positive rate", "True positive rate")
    labels = {}
    for label, curves in _curves(subject):
        assert curves["roc"]
        (line,) = axes.plot(curves["roc"]["fpr"], curves["roc"]["tpr"])
        labels[line] = f"{short(label)}: {curves['auc']:.3f}"
    labels[axes.plot([0, 1], [0, 1], **_DASHED)[0]] = "chance"
    legend(axes, labels, loc="lower right")


def pr(figure: Figure, subject: Subject) -> None:
    title = f"Precision and recall: average {subject.scored.score('average_precision', None):.3f}"
    axes = _unit_square(figure, title, "Recall", "Precision")
    labels = {}
    for label, curves in _curves(subject):
        assert curves["pr"]
        (line,) = axes.step(curves["pr"]["recall"], curves["pr"]["precision"], where="post")
        labels[line] = f"{short(label)}: {curves['average_precision']:.3f}"
    if subject.model.positive is not None:
        share = mean(subject.scored.truth == subject.model.positive, subject.scored.weights)
        labels[axes.axhline(share, **_DASHED)] = "chance"
    legend(axes, labels, loc="lower left")


def confusion(figure: Figure, subject: Subject) -> None:
    matrix = np.array(subject.metrics["confusion_matrix"])
    at = "" if subject.threshold is None else f" at {subject.threshold:.3g}"
    axes = figure.add_subplot(title=f"Confusion matrix{at}", xlabel="Predicted", ylabel="True")
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1e-300)
    colours = LinearSegmentedColormap.from_list("share", ["#f6f8f8", ACCENT])
    axes.imshow(shares, colours, vmin=0, vmax=1, aspect="auto", interpolation="none")
    axes.spines[:].set_visible(False)
    if len(matrix) <= 25:
        names = [short(label, 16) for label in subject.model.classes or ()]
        slant: Any = {"rotation": 40, "ha": "right"} if sum(map(len, names)) > 36 else {}
        axes.set_xticks(range(len(names)), names, **slant)
        axes.set_yticks(range(len(names)), names)
    if len(matrix) <= 12:
        for (i, j), count in np.ndenumerate(matrix):
            colour = "white" if shares[i, j] > 0.6 else "#1c2529"
            text = f"{count:,.0f}" if count >= 100 else f"{count:.3g}"
            axes.text(j, i, text, ha="center", va="center", color=colour)


def calibration(figure: Figure, subject: Subject) -> None:
    found = subject.metrics["calibration"]
    assert found
    title = f"Calibration: Brier score {found['brier']:.3f}"
    axes = _unit_square(figure, title, "Predicted probability", "Observed frequency")
    x, y, rows = np.array([[b["predicted"], b["observed"], b["rows"]] for b in found["bins"]]).T
    (ideal,) = axes.plot([0, 1], [0, 1], **_DASHED)
    axes.plot(x, y, linewidth=1, alpha=0.5)
    dots = axes.scatter(x, y, 10 + 110 * rows / rows.max(), ACCENT, clip_on=False, zorder=3)
    legend(axes, {dots: "bins, sized by rows", ideal: "perfect"}, loc="best", markerscale=0.7)


def residuals(figure: Figure, subject: Subject) -> None:
    predicted = subject.scored.outputs[:, 0]
    errors, meaning = subject.scored.truth - predicted, "True less predicted"
    if isinstance(family := subject.model.family, Tweedie):
        errors = np.sign(errors) * np.sqrt(family.deviances(subject.scored.truth, predicted))
        meaning = "Deviance residual"
    dots = np.random.default_rng(0).permutation(len(errors))[:_MOST_DOTS]
    axes, side = figure.subplots(1, 2, sharey=True, width_ratios=[5, 1])
    axes.scatter(predicted[dots], errors[dots], 12, ACCENT, alpha=0.5, linewidths=0)
    axes.axhline(0, **_DASHED)
    axes.set(title=f"Residuals on {subject.rows}", ylabel=meaning)
    axes.set_xlabel(f"Predicted {short(subject.model.signature.target.name)}")
    axes.xaxis.set_major_locator(MaxNLocator(5))
    bins = 30 if np.ptp(errors) else 1
    side.hist(errors, bins, orientation="horizontal", color=ACCENT, alpha=0.6)
    side.set_axis_off()


def learning(figure: Figure, subject: Subject) -> None:
    history = subject.report["history"]
    scores = [name for name in ("loss", "accuracy") if name in history[0]]
    panels = figure.subplots(len(scores), sharex=True, squeeze=False)[:, 0]
    epochs = [epoch["epoch"] for epoch in history]
    for axes, score in zip(panels, scores, strict=True):
        labels = {}
        for prefix, rows in _ROWS_BY_PREFIX.items():
            if prefix + score in history[0]:
                values = [epoch.get(prefix + score) for epoch in history]
                labels[axes.plot(epochs, values, marker="." if len(epochs) < 20 else "")[0]] = rows
        axes.set_ylabel(score.capitalize())
        if axes is panels[0]:
            axes.set_title("Learning curve")
            legend(axes, labels)
    panels[-1].set_xlabel("Epoch")
    panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
