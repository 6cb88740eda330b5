"""What the plots share: their subject, their look, and safe labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cycler import cycler
from matplotlib.axes import Axes

from app.evaluation.metrics import Scored
from app.evaluation.totals import held_out_scores
from app.model.arrays import Label
from app.model.labels import label_text
from app.model.model import Model
from app.results.life import Drift
from app.results.metrics import Measures
from app.results.reports import Report

ACCENT, WARM, QUIET = "#1f6f78", "#c8641f", "#8a979c"
_MORE = ["#6b5ca5", "#5b8c2a", "#b03a5b", "#3a7fc1", "#a68a1c", "#555f63", "#d17fb0", "#56b4a9"]
COLOURS = [ACCENT, WARM, *_MORE]
STYLE: Any = {
    "text.parse_math": False,  # a user's $x^$ is text
    "svg.fonttype": "none",
    "svg.hashsalt": "fitserve",
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "sans-serif"],
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#aebabe",
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "legend.frameon": False,
    **dict.fromkeys(("axes.labelcolor", "xtick.color", "ytick.color"), "#59676d"),
}


@dataclass
class Subject:
    model: Model
    report: Report
    threshold: float | None
    per_row: int
    drift: Drift | None = None

    @cached_property
    def scored(self) -> Scored:
        return held_out_scores(self.report, self.model)

    @cached_property
    def metrics(self) -> Measures:
        return self.scored.metrics(self.threshold, 500)

    @property
    def rows(self) -> str:
        is_held_out = self.report["context"]["evaluated_on"] == "test"
        return "held-out rows" if is_held_out else "training rows"


def short(text: Label, most: int = 26) -> str:
    text = "".join(char if char.isprintable() else " " for char in label_text(text))
    return text if len(text) <= most else f"{text[: most - 1]}…"


def legend(axes: Axes, labels: dict[Any, str], **options: Any) -> None:
    """Given outright, since Matplotlib would hide a label that starts with an underscore."""
    axes.legend(list(labels), list(labels.values()), fontsize=8.5, **options)
