"""The memory that this machine's workers share."""

import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from app.settings import MB
from app.storage import scratch

WORKERS_SHARE = 0.8
BUSY = "busy"
"""The file by which a worker, in its scratch folder, tells the others that it has a task."""
_LIMIT_FILES = {"memory": ["memory.limit_in_bytes"], "": ["memory.max", "memory.high"]}


def available_bytes(root: Path = Path("/")) -> int:
    """The least of the machine's memory, the limits of our cgroups, and `ulimit -m`."""
    limits = [psutil.virtual_memory().total, resource.getrlimit(resource.RLIMIT_RSS)[0]]
    for file in _limit_files(root):
        with suppress(OSError, ValueError):  # absent, or "max"
            limits.append(int(file.read_text()))
    return min(limit for limit in limits if limit > 0)


def own_limit(job_memory_mb: float | None) -> float:
    """What one worker may hold, in bytes."""
    return job_memory_mb * MB if job_memory_mb else WORKERS_SHARE * available_bytes()


def _limit_files(root: Path) -> Iterator[Path]:
    """A container sees its own cgroup as the top one. A service's lies further down."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                for name in _LIMIT_FILES.get(controller, []):
                    yield root / "sys/fs/cgroup" / controller / group / name


def held_by(process: psutil.Process) -> int:
    """Without the libraries' pages, which all the workers have in common."""
    info = process.memory_info()
    return int(info.rss - getattr(info, "shared", 0))


def held_by_rivals() -> Iterator[int]:
    """Other busy workers that have this temporary folder. An idle one would never give way."""
    for folder, id in scratch.folders().items():
        with suppress(psutil.Error, OSError):
            if folder != scratch.claim() and (folder / BUSY).exists():
                yield held_by(psutil.Process(id))
