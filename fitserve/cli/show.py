"""Readable output. Users' text is never taken for markup or terminal codes."""

import json
from collections.abc import Iterable
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from fitserve.scores import caption, score_table
from fitserve.scores import plain as plain

out = Console(markup=False, emoji=False, highlight=False)
aside = Console(markup=False, emoji=False, highlight=False, stderr=True)


def when(item: dict[str, Any]) -> str:
    return str(item["created_at"])[:16].replace("T", " ")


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
    out.print(caption(metrics), style="bold")
    table(*score_table(metrics))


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
