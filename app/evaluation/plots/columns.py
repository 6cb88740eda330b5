"""Plots of what the columns tell."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, MultipleLocator

from app.evaluation.plots.style import ACCENT, COLOURS, WARM, Subject, legend, short
from app.model.arrays import Floats, Truth
from app.model.clocks import clock_text
from app.model.families import sigmoid
from app.model.model import Model
from app.results.reports import Coefficient, score_alone

_MOST_TERMS = 14
_MOST_LEVELS = 8


def coefficients(figure: Figure, subject: Subject) -> None:
    """Weights in their own units can't be compared, so each is scaled by its column's spread."""
    encoder = subject.model.encoder
    spreads = dict(zip(encoder.names, subject.report["term_spreads"], strict=True))
    terms = [term for term in subject.report["coefficients"]["terms"] if term["column"] is not None]
    terms.sort(key=lambda term: abs(term["estimate"]) * spreads[term["term"]])
    terms = terms[-_MOST_TERMS:]
    axes = figure.add_subplot(xlabel="Effect of one standard deviation")
    figure.suptitle("Largest coefficients", x=0.02, ha="left", size=11, weight="bold")
    for place, term in enumerate(terms):
        spread = spreads[term["term"]]
        colour = ACCENT if term["estimate"] > 0 else WARM
        axes.barh(place, term["estimate"] * spread, 0.65, color=colour)
        if term["ci_low"] is not None and term["ci_high"] is not None:
            ends = term["ci_low"] * spread, term["ci_high"] * spread
            axes.plot(ends, (place, place), color="#1c2529", linewidth=1)
    axes.set_yticks(range(len(terms)), [_name(term) for term in terms])
    axes.axvline(0, color="#59676d", linewidth=0.8)
    axes.xaxis.set_major_locator(MaxNLocator(5))


def _name(term: Coefficient) -> str:
    if (label := term.get("class")) is None:
        return short(term["term"])
    return f"{short(label, 12)}: {short(term['term'], 20)}"


def features(figure: Figure, subject: Subject) -> None:
    sample, model = subject.report["sample"], subject.model
    ranked = subject.report["diagnostics"]["single_feature"][: len(sample["columns"])]
    across = min(subject.per_row, len(ranked))
    down = math.ceil(len(ranked) / across)
    figure.set_size_inches(max(3.7 * across, 4.2), 2.6 * down)
    figure.set_layout_engine("constrained", h_pad=0.12)
    kinds = {field.name: field.kind for field in model.signature.features}
    for place, feature in enumerate(ranked, 1):
        name = feature["column"]
        values = np.asarray(sample["columns"][name])
        axes = figure.add_subplot(down, across, place)
        score = f"{'AUC' if model.classes else 'R²'} {score_alone(feature):.3f}"
        axes.set_title(f"{short(name, 20)}: {score}", size=9.5)
        if kinds[name] in ("category", "code", "text"):
            _by_level(axes, values, sample["truth"], model)
            continue
        known = ~np.isnan(values)
        _by_value(axes, values[known], sample["truth"][known], model)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        if kinds[name] in ("time", "duration"):
            quarter = np.ptp(axes.get_xlim()) / 4
            unit = next((unit for unit in (3600, 60, 1) if unit <= quarter), quarter)
            axes.xaxis.set_major_locator(MultipleLocator(unit * math.ceil(quarter / unit)))
            axes.xaxis.set_major_formatter(lambda seconds, _: clock_text(seconds))
        if kinds[name] == "date":
            axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def _by_value(axes: Axes, x: Floats, truth: Truth, model: Model) -> None:
    y = truth if model.positive is None else (truth == model.positive).astype(float)
    reach = 0.2 if model.positive is None else 0.05
    jitter = reach * np.random.default_rng(0).uniform(-1, 1, len(y)) if model.classes else 0
    axes.scatter(x, y + jitter, 8, ACCENT, alpha=0.4, linewidths=0)
    if not model.classes:
        axes.set_ylabel(short(model.signature.target.name, 20))
    elif len(model.classes) <= 12:
        names = [short(label, 12) for label in model.classes]
        axes.set_yticks(range(len(names)), names[::-1] if model.positive == 0 else names)
    if len(x) and np.ptp(x) and (not model.classes or model.positive is not None):
        unit = (x - x.mean()) / x.std()
        grid = np.linspace(unit.min(), unit.max(), 100)
        if model.classes:
            line = _logistic_curve(unit, y, grid)
        else:
            slope, intercept = np.polyfit(unit, y, 1)
            line = slope * grid + intercept
        axes.plot(grid * x.std() + x.mean(), line, color=WARM)


def _logistic_curve(x: Floats, y: Truth, grid: Floats) -> Floats:
    """A logistic fit by Newton's method, with a slight penalty in case the classes separate."""
    design, line = np.column_stack([x, np.ones(len(x))]), np.zeros(2)
    for _ in range(12):
        chances = sigmoid(design @ line)
        curvature = (design.T * chances * (1 - chances)) @ design + 0.01 * np.eye(2)
        line += np.linalg.solve(curvature, design.T @ (y - chances) - 0.01 * line)
    return sigmoid(line[0] * grid + line[1])


def _by_level(axes: Axes, values: Truth, truth: Truth, model: Model) -> None:
    levels, counts = np.unique(values, return_counts=True)
    levels = levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
    if model.classes and model.positive is None:
        left = np.zeros(len(levels))
        labels = {}
        for i, label in enumerate(model.classes[: len(COLOURS)]):
            shares = np.array([np.mean(truth[values == level] == i) for level in levels])
            labels[axes.barh(range(len(levels)), shares, 0.65, left=left)] = short(label, 10)
            left += shares
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.14)}
        legend(axes, labels, ncols=3, columnspacing=0.6, handlelength=0.8, **below)
    else:
        y = truth if model.positive is None else truth == model.positive
        axes.barh(range(len(levels)), [y[values == level].mean() for level in levels], 0.65)
        if model.classes:
            axes.set_xlabel(f"Share of class {short(model.classes[model.positive or 0])}")
        else:
            axes.set_xlabel(f"Mean {short(model.signature.target.name)}")
        axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.set_yticks(range(len(levels)), [short(str(level) or "(blank)", 14) for level in levels])
    axes.invert_yaxis()
