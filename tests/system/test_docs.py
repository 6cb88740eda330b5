"""The docs' commands work, and the docs cover every setting."""

import re
import subprocess
import sys

import pytest

import fitserve
from app.learners.registry import LEARNERS
from app.settings import Settings
from tests.support.machine import FITSERVE, ROOT, blocks, program, shared
from tests.support.server import Server
from tests.support.tables import churn_frame

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("published_data", [False, True])
def test_the_commands_run(tmp_path, published_data):
    """Every `bash` block, in order, against a server like that of `make run`."""
    scripts = [block for page in PAGES for block in blocks(page, "bash")]
    scripts = [script for script in scripts if ("$DATA" in script) == published_data]
    data = str(shared("classic")) if published_data else ""
    program("curl")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / ".venv").symlink_to(sys.prefix)
    prelude = f"""set -euo pipefail
        curl() {{ command curl --fail-with-body "$@"; }}
        fitserve() {{ {FITSERVE} "$@"; }}
    """
    with Server(tmp_path, "--no-auth") as server:
        for script in scripts:
            command = ["bash", "-c", prelude + script.replace("http://127.0.0.1:8000", server.url)]
            env = server.env | {"FITSERVE_URL": server.url, "DATA": data}
            result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
            assert result.returncode == 0, script + result.stdout[-999:] + result.stderr
        if not published_data:
            check_the_month(server)


def check_the_month(server):
    """What life.md says of its commands."""
    drift = server.json("/models/progress:1/drift")
    assert [each["name"] for each in drift["columns"] if each["drifted"]] == ["bp"]
    assert server.json("/metrics", model="progress:1", on="live")["rows"]["test"] == 192
    moves = server.json("/models/progress/aliases/prod/history")["items"]
    assert [move["version"] for move in moves] == [1, 2, 1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", re.sub(r"(?s)```.*?```", "", page.read_text()))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_setting_and_hyperparameter_is_documented():
    settings, models = (
        (ROOT / f"docs/{name}.md").read_text() for name in ("configuration", "models")
    )
    assert [
        name for name in Settings.model_fields if f"`FITSERVE_{name.upper()}`" not in settings
    ] == []
    names = {name for learner in LEARNERS.values() for name in learner.model_fields}
    assert [name for name in names if f"`{name}`" not in models] == []


def test_every_finding_is_documented():
    source = "".join(file.read_text() for file in ROOT.glob("app/**/*.py"))
    names = set(re.findall(r'(?:finding|drop)\(\s*"(\w+)"', source))
    assert "leakage" in names
    assert [n for n in names if f"`{n}`" not in (ROOT / "docs/findings.md").read_text()] == []


@pytest.mark.parametrize(
    ("target", "fields"),
    [
        ("churn", {}),
        ("plan", {"model_type": "svm"}),
        ("plan", {"model_type": "mlp"}),
        ("age", {"model_type": "linear", "max_levels": 2}),
    ],
)
def test_a_downloaded_model_answers_as_the_server_does(server, tmp_path, target, fields):
    table = churn_frame().astype(object)
    table.loc[::9, "spend"] = None
    ref, rows = server.train(table, target, **fields)["model"], table[:20].to_dict("records")
    (file := tmp_path / f"{ref}.joblib").write_bytes(server.get(f"/models/{ref}/artifact").content)
    assert fitserve.load(file).predict_rows(rows) == server.predict(ref, rows)
