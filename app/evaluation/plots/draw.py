"""A plot as the bytes of an image."""

import io
import warnings

import matplotlib
from matplotlib.figure import Figure

from app.evaluation.plots import Kind, columns, drift, effects, quality
from app.evaluation.plots.style import STYLE, Subject

_MODULES = {"coefficients": columns, "features": columns, "effects": effects, "drift": drift}


def draw(kind: Kind, format: str, subject: Subject) -> bytes:
    # Matplotlib's warnings would quote users' labels in the log.
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        figure = Figure((5.2, 3.9), dpi=160, layout="constrained")
        image = io.BytesIO()
        getattr(_MODULES.get(kind, quality), kind)(figure, subject)
        figure.savefig(image, format=format, metadata={"Date": None} if format == "svg" else None)
    return image.getvalue()
