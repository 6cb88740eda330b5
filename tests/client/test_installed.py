"""The wheel, outside the checkout, in a folder that has an `app.py` of its own."""

import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.support.machine import ROOT, blocks
from tests.support.server import Server

WITHOUT_PYARROW = "import sys; sys.modules['pyarrow'] = None\n"  # it is no dependency
HEAVY = {"app", "httpx", "numpy", "pandas", "polars", "pydantic"}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Its environment borrows the dependencies of this one."""
    venv.create(folder := tmp_path_factory.mktemp("installed"), symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-deps", ROOT], check=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert (packages / "fitserve/py.typed").exists()
    return folder / "bin"


def test_the_python_of_the_docs_runs(programs, tmp_path, monkeypatch):
    (tmp_path / "app.py").write_text("MINE = True")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    pages = [ROOT / "README.md", ROOT / "docs/python.md"]
    script = WITHOUT_PYARROW + "".join(block for page in pages for block in blocks(page, "python"))
    monkeypatch.setattr("tests.support.server.FITSERVE", programs / "fitserve")
    with Server(tmp_path, "--no-auth", env={"PYTHONPATH": "."}) as server:
        env = server.env | {"FITSERVE_URL": server.url}
        alone = "import app, fitserve; fitserve.load('outlook.joblib').predict('scored.csv')"
        for code in (script, alone):
            command = [programs / "python", "-c", f"{code}\nimport app; assert app.MINE"]
            subprocess.run(command, cwd=tmp_path, env=env, check=True)
        assert server.json("/metrics", model="outlook:1", on="live")["rows"]["test"] == 142


def test_the_import_and_the_command_load_nothing_heavy():
    code = "import sys, fitserve.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert HEAVY & set(loaded) == set()
