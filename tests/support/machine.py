"""What the tests need of the machine that they run on."""

import os
import re
import shutil
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

ROOT = Path(__file__).parents[2]
FITSERVE = str(Path(sys.executable).parent / "fitserve")
# Making a client takes longer than the pause between two polls.
_CLIENT = httpx.Client(limits=httpx.Limits(max_keepalive_connections=0))


def need(present, what):
    """Skip where something is absent, but fail in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return present


def program(name, *folders):
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, folders)])
    return need(shutil.which(name, path=path), f"the program {name}")


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    need(path.exists(), "the reference data in ../shared")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"not true within {seconds} s"
        time.sleep(0.05)
    return result


def answers(url):
    with suppress(httpx.TransportError):
        return _CLIENT.get(url).status_code < 500


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
