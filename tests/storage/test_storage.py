"""The rows and files, on SQLite and on Postgres."""

import re
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import reduce
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext

from app.errors import Conflict, NotFound, Unavailable
from app.jobs.attempt import Attempt
from app.jobs.engine import LocalEngine
from app.serving.cache import ModelCache
from app.settings import Settings
from app.storage.database import Database
from app.storage.files import Store
from app.storage.handles import SavedModel
from app.storage.schema import datasets, metadata
from app.storage.storage import Storage
from app.storage.sweep import sweep
from tests.support.machine import ROOT, free_port
from tests.support.tables import classes_frame, fit

CARD = {"summary": {"auc": float("nan")}, "findings": [], "target": "a\x00é"}


@pytest.fixture
def storage(tmp_path, database_url):
    storage = Storage(Settings(store=str(tmp_path), database_url=database_url))
    yield storage
    storage.close()


def queue(storage, name="m"):
    (staged := storage.store.staging_path("datasets")).write_text("a,b")
    with storage.datasets.receiving(staged, "t.csv", {}) as dataset:
        return storage.jobs.add(name, {"target": "b"}, [dataset])


def finish(storage, job):
    token = job["token"]
    digests = [storage.store.save(folder, token, {"of": token}) for folder in ("models", "reports")]
    storage.jobs.succeed(job, SavedModel(token, *digests, CARD), {"rows": 1})
    storage.models.discard_files(token)


def test_the_migrations_build_the_schema(storage):
    storage.database.migrate()
    with storage.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_an_old_dataset_keeps_the_encoding_that_it_was_read_in(tmp_path, database_url):
    engine = sa.create_engine(database_url.replace("postgresql:", "postgresql+psycopg:"))
    config = Config()
    config.set_main_option("script_location", str(ROOT / "migrations"))
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0001")
        row = {"filename": "t.csv", "bytes": 1, "options": {}, "temporary": False, "created_at": 0}
        for id, encoding in (("a", "cp1251"), ("b", "utf-8")):
            description = {"detected": {"encoding": encoding}}
            connection.execute(datasets.insert(), row | {"id": id, "description": description})
    engine.dispose()
    with closing(Storage(Settings(store=str(tmp_path), database_url=database_url))) as storage:
        assert storage.datasets.get("a")["options"] == {"encoding": "cp1251"}
        assert storage.datasets.get("b")["options"] == {}


def test_each_job_is_claimed_once_and_versions_never_collide(storage):
    def work(_):
        queue(storage)
        finish(storage, job := storage.jobs.claim())
        return job["id"]

    with ThreadPoolExecutor(10) as pool:
        assert len(set(pool.map(work, range(40)))) == 40
    assert [m["version"] for m in storage.models.page("m", 99, None).items] == [*range(40, 0, -1)]
    assert storage.models.get("m")["card"] == CARD | {"summary": {"auc": None}}


def test_a_stale_attempt_cannot_publish(storage, tmp_path):
    id = queue(storage)["id"]
    storage.jobs.lease_seconds = -1
    stale = storage.jobs.claim()
    storage.jobs.recover_abandoned()
    storage.jobs.lease_seconds = 60
    current = storage.jobs.claim()
    storage.jobs.recover_abandoned()
    assert not storage.jobs.heartbeat(stale, "fitting", 0.5)
    finish(storage, stale)
    storage.jobs.fail(stale, {})
    assert storage.jobs.get(id)["status"] == "running"
    finish(storage, current)
    assert storage.models.report(storage.models.get("m:1")) == {"of": current["token"]}
    assert len(list((tmp_path / "models").iterdir())) == 1


def test_a_job_is_abandoned_at_most_three_times(storage):
    id = queue(storage)["id"]
    storage.jobs.lease_seconds = -1
    while storage.jobs.claim():
        storage.jobs.recover_abandoned()
    job = storage.jobs.get(id)
    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 3, "worker_lost")


def test_a_cancelled_job_publishes_nothing(storage, tmp_path):
    queue(storage)
    job = storage.jobs.claim()
    storage.datasets.release(storage.jobs.cancel(job["id"])["id"])
    finish(storage, job)
    with pytest.raises(NotFound):
        storage.models.get("m")
    assert [file.parent.name for file in tmp_path.glob("*/*")] == ["owner"]


def test_only_old_orphans_are_swept(storage, tmp_path):
    queue(storage)
    finish(storage, storage.jobs.claim())
    queue(storage)
    writing = storage.jobs.claim()["token"]
    for folder, name in [("models", writing), ("progress", f"{writing}-0"), ("models", "notes")]:
        storage.store.write(folder, name, b"")
    kept = set(tmp_path.glob("*/*"))
    storage.store.write("reports", "a" * 32, b"")
    (tmp_path / "datasets" / f"{'b' * 32}.x.part").touch()
    sweep(storage.database, storage.store, grace_seconds=60)
    stranger = Storage(Settings(store=str(tmp_path), database_url=f"sqlite:///{tmp_path}/other.db"))
    sweep(stranger.database, stranger.store, grace_seconds=-1)
    assert len(set(tmp_path.glob("*/*")) - kept) == 2
    sweep(storage.database, storage.store, grace_seconds=-1)
    assert set(tmp_path.glob("*/*")) == kept


def test_a_model_that_cannot_be_fetched_holds_up_no_rollback(storage, monkeypatch):
    data = fit(classes_frame()).model.to_data()

    card = CARD | {"features": [], "task": "regression", "classes": None, "positive_class": None}

    def publish():
        queue(storage)
        job = storage.jobs.claim()
        digest = storage.store.save("models", job["token"], data)
        storage.jobs.succeed(job, SavedModel(job["token"], digest, "", card), {"rows": 1})

    publish()
    publish()
    storage.aliases.move("m", "prod", 2, force=False)
    (cache := ModelCache(storage.models, 2**20)).close()
    assert [cache.get(ref).ref for ref in ("m", "m:1", "m:prod")] == ["m:2", "m:1", "m:2"]
    publish()
    storage.aliases.move("m", "prod", 1, force=False)
    with monkeypatch.context() as outage:
        outage.setattr(
            storage.store, "read", Mock(side_effect=Unavailable("store_unavailable", ""))
        )
        cache.refresh()
        assert (cache.get("m").ref, cache.get("m:prod").ref) == ("m:2", "m:1")
    cache.refresh()
    assert cache.get("m").ref == "m:3"


def test_a_store_that_keeps_refusing_ends_the_job(storage):
    refused = Future()
    refused.set_exception(Unavailable("store_unavailable", "The S3 store failed: AccessDenied."))
    engine = Mock(spreads_trials=False, submit=Mock(return_value=refused))
    id = queue(storage)["id"]
    while job := storage.jobs.claim():
        Attempt(job, storage, engine, Settings(lease_seconds=1), threading.Event()).run()
    error = storage.jobs.get(id)["error"]
    assert (error["status"], error["code"]) == (503, "store_unavailable")
    assert "AccessDenied" in error["detail"]


def test_a_job_that_cannot_be_handed_over_fails(storage, monkeypatch):
    deep = reduce(lambda inner, _: [inner], range(5000), [])
    order = SimpleNamespace(spec=SimpleNamespace(grid=[]), deep=deep)
    monkeypatch.setattr(Attempt, "_order", lambda _: order)
    id = queue(storage)["id"]
    with closing(LocalEngine(Settings(), [])) as engine:
        Attempt(storage.jobs.claim(), storage, engine, Settings(), threading.Event()).run()
    assert "RecursionError" in storage.jobs.get(id)["error"]["detail"]


def test_a_file_that_goes_while_it_is_read_is_named(tmp_path):
    (store := Store(str(tmp_path))).write("datasets", "a", b"x")
    with (
        pytest.raises(Conflict, match="datasets/a is missing"),
        store.local("datasets", "a") as file,
    ):
        store.delete("datasets", "a")
        file.read_bytes()


def test_a_database_s_failure_names_no_host_or_role(postgres, caplog):
    for port in (postgres.port, free_port()):
        url = f"postgresql://full_access@127.0.0.1:{port}/postgres"
        with pytest.raises(Unavailable) as failure:
            Database(url).migrate()
        assert "no connection" in failure.value.detail
        assert not re.search(f"127|{port}|full_access|space", failure.value.detail)
    assert "full_access" in caplog.text


def test_a_full_database_says_so(tmp_path):
    database = Database(tmp_path / "test.db")
    with pytest.raises(Unavailable, match="Free some space"), database.write() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
        connection.exec_driver_sql("CREATE TABLE t (x)")
