"""Generated requests meet no 500, and no reply outside the OpenAPI document."""

import subprocess

from tests.support.cluster import BIN
from tests.support.server import KEY, Server
from tests.support.tables import churn_frame

CHECKS = (
    "not_a_server_error,status_code_conformance,"
    "content_type_conformance,response_schema_conformance"
)


def test_schemathesis(tmp_path):
    with Server(tmp_path) as server:
        job = server.train(churn_frame(), "churn", name="m", search='{"epochs": [2, 3]}')
        server.put("/models/m/aliases/keep", json={"version": 1})
        (tmp_path / "schemathesis.toml").write_text(
            '[[operations]]\ninclude-path-regex = "{ref}"\nparameters = { ref = "m:1" }\n'
            f'[[operations]]\ninclude-path-regex = "^/jobs/"\n'
            f'parameters = {{ id = "{job["id"]}" }}\n'
        )
        command = [BIN / "schemathesis", "run", f"{server.url}/openapi.json", "--checks", CHECKS]
        command += ["-H", f"Authorization: Bearer {KEY}", "--max-examples", "25", "--seed", "0"]
        command += ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout[-6000:]
