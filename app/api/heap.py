"""Hands what a burst has freed back to the system. Left alone, glibc keeps it for each thread."""

import ctypes
import threading
import time
from functools import cache

_M_ARENA_MAX = -8
_SECONDS = 1


@cache
def keep_small() -> None:
    """Call it before other threads start."""
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "malloc_trim"):  # other C libraries return memory by themselves
        return
    libc.mallopt(_M_ARENA_MAX, 1)  # the threads take turns at the interpreter anyway

    def trim() -> None:
        while True:
            time.sleep(_SECONDS)
            libc.malloc_trim(0)

    threading.Thread(target=trim, name="heap", daemon=True).start()
