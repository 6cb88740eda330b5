"""How far served rows have moved from the training rows."""

from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from app.evaluation.plots.style import ACCENT, WARM, Subject, legend, short

_MOST_COLUMNS = 14


def drift(figure: Figure, subject: Subject) -> None:
    """The columns that drifted, and the most important of the others."""
    assert subject.drift
    columns, rows = subject.drift["columns"], subject.drift["rows"]
    chosen = sorted(columns, key=lambda column: not column["drifted"])[:_MOST_COLUMNS]
    shown = [subject.drift["score"], *(column for column in columns if column in chosen)]
    title = f"Drift in {rows:,} served rows" if rows else "No rows were served in this time"
    figure.suptitle(title, x=0.02, ha="left", size=11, weight="bold")
    axes = figure.add_subplot(xlabel="Largest change in a share of the rows")
    colours = [WARM if each["drifted"] else ACCENT for each in shown]
    axes.barh(range(len(shown)), [each["distance"] for each in shown], 0.65, color=colours)
    axes.set_yticks(range(len(shown)), ["(the score)", *(short(x["name"]) for x in shown[1:])])
    axes.set_xlim(0, max(0.25, *(1.05 * each["distance"] for each in shown)))
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    labels = {Patch(color=WARM): "drifted", Patch(color=ACCENT): "small, or chance"}
    legend(axes, labels, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
