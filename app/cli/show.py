"""Readable output. Users' text is never taken for markup or terminal codes."""

import json
from collections.abc import Iterable
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Column, Table

SCORES = ("auc", "accuracy", "average_precision", "log_loss", "r2", "rmse", "mae")
_ROWS = {
    "test": "held-out rows",
    "train": "training rows",
    "file": "rows of the file",
    "live": "answers with outcomes",
}
out = Console(markup=False, emoji=False, highlight=False)
aside = Console(markup=False, emoji=False, highlight=False, stderr=True)


def plain(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
    text = "–" if value is None else str(value)
    return "".join(each if each.isprintable() else " " for each in text)


def when(item: dict[str, Any]) -> str:
    return str(item["created_at"])[:16].replace("T", " ")


def progress() -> Progress:
    return Progress(
        console=aside, transient=True, disable=not aside.is_terminal, redirect_stdout=False
    )


def as_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def table(head: Iterable[Any], rows: Iterable[Iterable[Any]]) -> None:
    shown = Table(
        *(Column(plain(name), overflow="fold") for name in head),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
    )
    for row in rows:
        shown.add_row(*map(plain, row))
    out.print(shown)


def findings(found: list[dict[str, Any]]) -> None:
    for each in found:
        aside.print(plain(f"{each['code']}: {each['message']}"), style="yellow")


def scores(metrics: dict[str, Any]) -> None:
    on = metrics["evaluated_on"]
    rows = metrics["rows"]["train" if on == "train" else "test"]
    out.print(f"{metrics['model']}, on {rows:,} {_ROWS[on]}", style="bold")
    cv, lines = metrics.get("cv"), []
    for name in (name for name in SCORES if name in metrics):
        interval = " to ".join(map(plain, metrics.get(f"{name}_ci") or []))
        folded = [cv[name]["mean"]] if cv else []
        lines.append([name, metrics[name], interval, metrics["baseline"][name], *folded])
    table(["score", "value", "95% interval", "guessing", *["cross-validated"] * bool(cv)], lines)


def classes(metrics: dict[str, Any]) -> None:
    out.print()
    if metrics["threshold"] is not None:
        about = (
            "" if metrics["positive_class"] is None else f" for {plain(metrics['positive_class'])}"
        )
        out.print(f"At the threshold {metrics['threshold']:g}{about}", style="bold")
    counts = zip(metrics["classes"], metrics["confusion_matrix"], strict=True)
    table(["true \\ predicted", *metrics["classes"]], ([label, *row] for label, row in counts))
    out.print()
    lines = (
        [name, *row.values()] for name, row in metrics["report"].items() if isinstance(row, dict)
    )
    table(["", "precision", "recall", "f1", "rows"], lines)
