"""A model's scores as a small table, for a terminal or a notebook."""

from typing import Any

from fitserve.options import Json

SCORES = ("auc", "accuracy", "average_precision", "log_loss", "r2", "rmse", "mae")
_ROWS = {
    "test": "held-out rows",
    "train": "training rows",
    "file": "rows of the file",
    "live": "answers with outcomes",
}


def plain(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
    text = "–" if value is None else str(value)
    return "".join(each if each.isprintable() else " " for each in text)


def caption(metrics: Json) -> str:
    on = metrics["evaluated_on"]
    rows = metrics["rows"]["train" if on == "train" else "test"]
    return f"{metrics['model']}, on {rows:,} {_ROWS[on]}"


def score_table(metrics: Json) -> tuple[list[str], list[list[Any]]]:
    """Its head, and its rows."""
    cv, lines = metrics.get("cv"), []
    for name in (name for name in SCORES if name in metrics):
        interval = " to ".join(map(plain, metrics.get(f"{name}_ci") or []))
        folded = [cv[name]["mean"]] if cv else []
        lines.append([name, metrics[name], interval, metrics["baseline"][name], *folded])
    return [
        "score",
        "value",
        "95% interval",
        "guessing",
        *(["cross-validated"] if cv else []),
    ], lines
