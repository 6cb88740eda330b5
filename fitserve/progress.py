"""A bar on standard error. Terminals and notebooks both redraw a line after a carriage return."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_WIDTH = 30


def is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


@contextmanager
def bar(is_shown: bool) -> Iterator[Callable[[str, float], None]]:
    """Gives a function to call with the stage and the share that is done."""
    last = ""

    def update(stage: str, share: float) -> None:
        nonlocal last
        line = f"{stage:<12} {'━' * round(share * _WIDTH):·<{_WIDTH}} {share:4.0%}".ljust(len(last))
        if is_shown and line != last:
            print(f"\r{(last := line)}", end="", file=sys.stderr, flush=True)

    try:
        yield update
    finally:
        if last:
            print(f"\r{' ' * len(last)}\r", end="", file=sys.stderr, flush=True)
