"""The plot of a model's largest effects."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from app.evaluation.effects import effect_table
from app.evaluation.plots.style import ACCENT, QUIET, WARM, Subject, short
from app.results.effects import Effect, Positions

_MOST_PANELS = 30
_MOST_LEVELS = 24


def effects(figure: Figure, subject: Subject) -> None:
    table = effect_table(subject.model)
    assert table
    terms = [term for term in table["terms"] if term["values"]]
    terms.sort(key=lambda term: -np.ptp(np.append(term["values"], 0)))
    shown = terms[:_MOST_PANELS]
    across = max(min(subject.per_row, len(shown)), 1)
    down = max(math.ceil(len(shown) / across), 1)
    figure.set_size_inches(max(3.7 * across, 4.2), 2.7 * down + 0.3)
    figure.set_layout_engine("constrained", h_pad=0.12)
    which = f"The {len(shown)} largest of {len(terms)} effects" if terms != shown else "Effects"
    unit = {"identity": "prediction", "log": "log of the prediction"}.get(table["link"], "log-odds")
    figure.suptitle(f"{which} on the {unit}", x=0.02, ha="left", size=11, weight="bold")
    for place, term in enumerate(shown, 1):
        axes, label = figure.add_subplot(down, across, place), term.get("class")
        title = short(term["term"], 34)
        axes.set_title(title if label is None else f"{short(label, 12)}: {title}", size=9.5)
        (_surface if term.get("axes") else _levels if term.get("levels") else _curve)(axes, term)


def _curve(axes: Axes, term: Effect) -> None:
    points = np.array(term["points"])
    axes.axhline(0, color=QUIET, linewidth=0.6)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    if points.dtype.kind == "U":
        points = points.astype("datetime64[s]")
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.plot(points, np.array(term["values"]), color=ACCENT, marker=".", markersize=3)


def _levels(axes: Axes, term: Effect) -> None:
    values, levels = np.array(term["values"]), term["levels"] or []
    kept = np.arange(len(values))
    if len(values) > _MOST_LEVELS:
        largest = np.argsort(-abs(values))[: _MOST_LEVELS // 2]
        kept = largest[np.argsort(-values[largest])]
    colours = [ACCENT if value > 0 else WARM for value in values[kept]]
    axes.barh(range(len(kept)), values[kept], 0.65, color=colours)
    size = 8.5 if len(kept) <= 12 else 5.5
    axes.set_yticks(range(len(kept)), [short(levels[i], 16) for i in kept], size=size)
    axes.invert_yaxis()
    axes.xaxis.set_major_locator(MaxNLocator(4))


def _surface(axes: Axes, term: Effect) -> None:
    values, (down, across) = np.array(term["values"]), term["axes"] or []
    reach = abs(values).max() or 1
    image = axes.imshow(values, "BrBG", aspect="auto", vmin=-reach, vmax=reach, origin="lower")
    axes.figure.colorbar(image, ax=axes).ax.tick_params(labelsize=7)
    axes.set_yticks(range(len(values)), _ticks(down), size=7)
    axes.set_xticks(range(values.shape[1]), _ticks(across), size=7, rotation=45, ha="right")


def _ticks(positions: Positions) -> list[str]:
    ticks: list[float] | list[str] = positions.get("levels") or positions.get("points") or []
    return [short(tick, 11) if isinstance(tick, str) else f"{tick:.4g}" for tick in ticks]
