import gc
import os

# Tests run on every core, where waiting threads would only take turns to spin.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from tests.support.postgres import Postgres  # noqa: E402
from tests.support.server import Server  # noqa: E402
from tests.support.tables import churn_frame  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()  # else each collection walks all the libraries that the tests import


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), job_workers=2) as running:
        yield running


@pytest.fixture(scope="session")
def churn(server):
    """The ref of a two-class model on `churn_frame()`."""
    return server.train(churn_frame(), "churn")["model"]


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    return request.getfixturevalue("postgres").new_database()
