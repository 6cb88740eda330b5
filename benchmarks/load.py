"""Load from wrk, on the core that the server doesn't use."""

import json
import re
import signal
import subprocess
import time

from benchmarks.harness import WORK
from tests.support.server import KEY

SECONDS = 3
SCRIPT = f"""
wrk.method = "POST"
wrk.body = io.open("body.json"):read("*a")
wrk.headers["Content-Type"] = "application/json"
wrk.headers["Authorization"] = "Bearer {KEY}"
local before, after = wrk.body:match("^(.*){{new id}}(.*)$")
if before then
  math.randomseed(os.time())
  request = function() return wrk.format(nil, nil, nil, before .. math.random(2^30) .. after) end
end
done = function(_, latency) print("waits " .. latency:percentile(99) .. " " .. latency.max) end
"""


def _command(url, body, connections, seconds):
    (WORK / "body.json").write_text(json.dumps(body, separators=(",", ":")))
    (WORK / "post.lua").write_text(SCRIPT)
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "-s", "post.lua"]
    return ["taskset", "-c", "1", "wrk", *options, url]


def _checked(report):
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    return report


def wrk(url, body):
    """Requests per second over 16 connections. Any failed request is an error."""
    report = subprocess.check_output(_command(url, body, 16, SECONDS), cwd=WORK, text=True)
    return float(re.search(r"Requests/sec:\s+([\d.]+)", _checked(report))[1])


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
