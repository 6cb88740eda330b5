"""What the benchmarks share: rows of results, alternating rounds, and servers on one core."""

import os
import pickle
import statistics
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from tests.support.machine import ROOT, until

WORK = ROOT / "benchmarks" / ".work"
PEERS = ROOT / "benchmarks" / "peers"
BIN = Path(sys.executable).parent
ROUNDS = 3
_CLIENT = httpx.Client(limits=httpx.Limits(max_keepalive_connections=0))
WORK.mkdir(exist_ok=True)
(WORK / "servers.log").unlink(missing_ok=True)


@dataclass
class Row:
    work: str
    peer: str
    ours: float
    theirs: float | None
    unit: str
    target: float | None = None
    """The least ratio that we aim for. Above 1, fitserve is ahead."""

    @property
    def ratio(self):
        return self.ours / self.theirs if self.unit.endswith("/s") else self.theirs / self.ours

    def markdown(self):
        """Without a `peer`, `theirs` is only a bar to aim for."""

        def figure(value):
            return (
                f"{value:,.0f} {self.unit}"
                if value >= 100
                else f"{value:#.{3 if self.unit else 4}g} {self.unit}"
            )

        beside = [self.peer, figure(self.theirs), f"{self.ratio:.2f}×"] if self.peer else [""] * 3
        return f"| {' | '.join(x.strip() for x in [self.work, figure(self.ours), *beside])} |"

    def verdict(self):
        if not self.target:
            return ""
        aim = f"{self.target:.3g}×" if self.peer else f"{self.theirs:g} {self.unit}"
        return f"aim {aim}: {'met' if self.ratio >= self.target else 'MISSED'}"


def alternate(sides, rounds=ROUNDS):
    """Each side's median, with the sides taking turns so that a noisy minute hits them all."""
    results = {name: [] for name in sides}
    for _ in range(rounds):
        for name, measure in sides.items():
            results[name].append(measure())
    return {name: statistics.median_low(values) for name, values in results.items()}


@contextmanager
def running(command, ready_url, core=None, cwd=None, **env):
    pinned = [] if core is None else ["taskset", "-c", str(core)]
    with (WORK / "servers.log").open("a") as log:
        process = subprocess.Popen(
            [*pinned, *map(str, command)], env=os.environ | env, cwd=cwd, stdout=log, stderr=log
        )
    try:
        until(lambda: process.poll() is not None or _is_ready(ready_url), 120)
        assert process.poll() is None, f"{command} ended; see {log.name}"
        yield psutil.Process(process.pid)
    finally:
        process.terminate()
        process.wait(60)


def peer(name):
    """The `bin` of a peer's own environment, installed from peers/NAME.txt."""
    folder, wanted = WORK / name, (PEERS / f"{name}.txt").read_text()
    stamp = folder / "installed.txt"
    if not stamp.exists() or stamp.read_text() != wanted:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-qr", PEERS / f"{name}.txt"], check=True)
        stamp.write_text(wanted)
    return folder / "bin"


def ask_peer(name, script, question):
    """Run a script of peers/ in that environment. It replaces a pickled question by its answer."""
    python, file = peer(name) / "python", WORK / "exchange.pickle"
    file.write_bytes(pickle.dumps(question))
    subprocess.run([python, PEERS / script, file], check=True)
    return pickle.loads(file.read_bytes())


def _is_ready(url):
    with suppress(httpx.TransportError):
        return _CLIENT.get(url).is_success
    return False
