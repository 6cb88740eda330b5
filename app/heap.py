"""How much freed memory glibc keeps. Other C libraries are left to themselves."""

import ctypes
import threading
import time
from functools import cache

from app.settings import MB

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_SECONDS = 1
_libc = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_libc, "malloc_trim")


@cache
def keep_small() -> None:
    """Hands what a burst has freed back to the system. Call it before other threads start."""
    if not _IS_GLIBC:
        return
    reuse_arrays()

    def trim() -> None:
        while True:
            time.sleep(_SECONDS)
            _libc.malloc_trim(0)

    threading.Thread(target=trim, name="heap", daemon=True).start()


def reuse_arrays() -> None:
    """New memory costs as much as a pass over it. Call this before other threads start."""
    if _IS_GLIBC:
        _libc.mallopt(_M_ARENA_MAX, 1)  # else each thread would keep as much for itself
        _libc.mallopt(_M_MMAP_THRESHOLD, 32 * MB)
        _libc.mallopt(_M_TRIM_THRESHOLD, 64 * MB)
