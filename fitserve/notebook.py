"""A model as Jupyter shows it. Users' text stays text."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape
from typing import Any

from fitserve.options import Json
from fitserve.scores import caption, plain, score_table

PLOTS = ("roc", "confusion", "calibration", "residuals", "features")
_NO_FORMULAS = "tex2jax_ignore mathjax_ignore"  # else text between two dollar signs is typeset


def model_html(card: Json, metrics: Json, plots: dict[str, bytes]) -> str:
    head, rows = score_table(metrics)
    title = _each("h4", [f"{card['ref']}: {card['model_type']}, predicts {card['target']}"])
    body = "".join(f"<tr>{_each('td', row)}</tr>" for row in rows)
    scores = f"{_each('caption', [caption(metrics)])}<tr>{_each('th', head)}</tr>{body}"
    findings = _each("li", (f"{each['code']}: {each['message']}" for each in card["findings"]))
    images = "".join(_image(kind, png) for kind, png in plots.items())
    parts = f"{title}<table>{scores}</table><ul>{findings}</ul>{images}"
    return f'<div class="{_NO_FORMULAS}">{parts}</div>'


def _image(kind: str, png: bytes) -> str:
    image = f'<img alt="{escape(kind)}" src="data:image/png;base64,{b64encode(png).decode()}"'
    if kind == "features":  # a panel for each column would fill several screens
        return f"<details><summary>Each column against the target</summary>{image}></details>"
    return f'{image} style="width: 24em; max-width: 100%">'


def _each(tag: str, values: Iterable[Any]) -> str:
    return "".join(f"<{tag}>{escape(plain(value))}</{tag}>" for value in values)
