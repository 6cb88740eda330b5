"""Load from wrk, on the core that the server doesn't use."""

import json
import re
import subprocess

from benchmarks.harness import WORK
from tests.support import KEY

SECONDS = 4


def wrk(url, body, connections=16, seconds=SECONDS):
    """Requests per second. Any failed request is an error."""
    (WORK / "body.json").write_text(json.dumps(body))
    (WORK / "post.lua").write_text(
        f'wrk.method = "POST"\nwrk.body = io.open("body.json"):read("*a")\n'
        f'wrk.headers["Content-Type"] = "application/json"\n'
        f'wrk.headers["Authorization"] = "Bearer {KEY}"\n'
    )
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "-s", "post.lua"]
    report = subprocess.check_output(
        ["taskset", "-c", "1", "wrk", *options, url], cwd=WORK, text=True
    )
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    return float(re.search(r"Requests/sec:\s+([\d.]+)", report)[1])
