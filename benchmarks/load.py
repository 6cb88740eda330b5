"""Load from wrk, on the core that the server doesn't use."""

import json
import re
import signal
import subprocess
import time
from functools import partial

import httpx

from benchmarks.harness import ROUNDS, WORK, alternate
from benchmarks.servers import HEADERS

SECONDS = 2
SCRIPT = """
local bodies, requests, at = {}, {}, 0
init = function()
  math.randomseed(os.time())
  for i = 1, count do
    local file = io.open("body-" .. i, "rb")
    bodies[i] = file:read("*a")
    file:close()
    requests[i] = wrk.format("POST", nil, nil, bodies[i])
  end
  if not bodies[1]:find("{new id}", 1, true) then bodies = nil end
end
request = function()
  at = at % count + 1
  if not bodies then return requests[at] end
  return wrk.format("POST", nil, nil, (bodies[at]:gsub("{new id}", tostring(math.random(2^30)))))
end
done = function(_, latency) print("waits " .. latency:percentile(99) .. " " .. latency.max) end
"""


def as_bytes(body):
    return body if isinstance(body, bytes) else json.dumps(body, separators=(",", ":")).encode()


def _command(url, bodies, connections, seconds, headers=None):
    """A list of bodies is sent in turn."""
    bodies = bodies if isinstance(bodies, list) else [bodies]
    for number, body in enumerate(bodies, 1):
        (WORK / f"body-{number}").write_bytes(as_bytes(body))
    (WORK / "post.lua").write_text(f"count = {len(bodies)}{SCRIPT}")
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "-s", "post.lua"]
    options += [f"-H{name}: {value}" for name, value in (HEADERS | (headers or {})).items()]
    return ["taskset", "-c", "1", "wrk", *options, url]


def _checked(report):
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    return report


def wrk(url, body, headers=None):
    """Requests per second over 16 connections. Any failed request is an error."""
    command = _command(url, body, 16, SECONDS, headers)
    report = subprocess.check_output(command, cwd=WORK, text=True)
    for _ in range(2):  # else the requests that are left would take the core from the next server
        httpx.get(url, timeout=60)
    return float(re.search(r"Requests/sec:\s+([\d.]+)", _checked(report))[1])


def rates(sides, rounds=ROUNDS):
    """Of each side's arguments to `wrk`."""
    return alternate({name: partial(wrk, *side) for name, side in sides.items()}, rounds)


def latencies(url, body, during):
    """The 99th percentile and the longest wait, in ms, of one caller while `during` runs."""
    process = subprocess.Popen(
        _command(url, body, 1, 120), cwd=WORK, stdout=subprocess.PIPE, text=True
    )
    try:
        time.sleep(0.1)
        during()
    finally:
        process.send_signal(signal.SIGINT)
    report = _checked(process.communicate()[0])
    return [float(each) / 1000 for each in re.search(r"waits (\d+) (\d+)", report).groups()]
