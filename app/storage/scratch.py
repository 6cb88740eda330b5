"""Temporary files, in one folder for each process, which goes even if the process is killed.

A process holds a lock on its folder, so a folder that can be locked has lost its owner.
"""

import fcntl
import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

_PREFIX = "fitserve-process-"
_PARENT = Path(tempfile.gettempdir())


@cache
def claim() -> Path:
    """Make this process's folder, where `tempfile` puts everything from now on."""
    sweep()
    unnamed = Path(tempfile.mkdtemp(dir=_PARENT))  # no sweep may see it before it is locked
    fcntl.flock(os.open(unnamed, os.O_RDONLY), fcntl.LOCK_EX)
    folder = unnamed.rename(_PARENT / f"{_PREFIX}{unnamed.name}-{os.getpid()}")
    tempfile.tempdir = str(folder)
    return folder


def folder() -> Path:
    """This process's folder, made again if a cleaner of old files has taken it."""
    if not claim().exists():
        claim.cache_clear()
    return claim()


def release() -> None:
    shutil.rmtree(claim(), ignore_errors=True)
    claim.cache_clear()
    tempfile.tempdir = str(_PARENT)
    sweep()


def folders() -> dict[Path, int]:
    """Every process's folder, with its id."""
    named = {path: path.name.rpartition("-")[2] for path in _PARENT.glob(f"{_PREFIX}*")}
    return {path: int(id) for path, id in named.items() if id.isdecimal()}


def sweep() -> None:
    for folder in folders():
        with suppress(OSError):  # in use, another user's, or just removed
            handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
            finally:
                os.close(handle)
