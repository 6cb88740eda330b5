"""A store of format 1 opens, and answers as it did in the release that made it."""

import gzip
import json
import re
import shutil
import sqlite3
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from tests.fixtures.format_1.replies import FOLDER, ask
from tests.support.machine import ROOT
from tests.support.server import Server

with gzip.open(FOLDER / "answers.jsonl.gz") as lines:
    RECORDS = [json.loads(line) for line in lines]
RECORDED = {(record["subject"], record["name"]): record for record in RECORDS}
SUBJECTS = list(dict.fromkeys(subject for subject, _ in RECORDED))
CLASSIFIERS = [subject for subject, name in RECORDED if name == "predict at 0.6"]
LISTS_THAT_MAY_GROW = ("findings", "plots", "header")
# An SVG rounds its coordinates. This is a fiftieth of a pixel, for one point.
PLOT_TOLERANCE = 3e-5


def differences(found, recorded, path=(), tolerance=1e-12):
    """What was changed or dropped. Added fields don't count."""
    where = ".".join(map(str, path))
    if type(found) is not type(recorded):
        yield f"{where} is {found!r}, but was {recorded!r}"
    elif isinstance(recorded, dict):
        for key, value in recorded.items():
            if key not in found:
                yield f"{where}.{key} is gone"
            else:
                allowed = PLOT_TOLERANCE if key == "geometry" else tolerance
                yield from differences(found[key], value, (*path, key), allowed)
    elif isinstance(recorded, list) and path[-1] in LISTS_THAT_MAY_GROW:
        remaining = iter(found)  # so that the recorded items keep their order
        for item in recorded:
            if all(any(differences(candidate, item)) for candidate in remaining):
                yield f"{where} lacks {item!r}"
    elif isinstance(recorded, list) and len(found) == len(recorded):
        for place, item in enumerate(recorded):
            yield from differences(found[place], item, (*path, place), tolerance)
    elif isinstance(recorded, float):
        if found != pytest.approx(recorded, rel=1e-12, abs=tolerance):
            yield f"{where} is {found!r}, but was {recorded!r}"
    elif found != recorded:
        yield f"{where} is {found!r}, but was {recorded!r}"


def with_cells_counted(answer):
    """A file's warnings are now worded by column, so they are compared by their total."""
    if not (isinstance(answer, dict) and answer.get("evaluated_on") == "file"):
        return answer
    findings = [
        each | {"message": sum(map(int, re.findall(r"(\d+) cells? of", each["message"])))}
        if each["code"] in ("imputed", "unseen_category")
        else each
        for each in answer["findings"]
    ]
    return answer | {"findings": findings}


def move_to_postgres(sqlite_file, url):
    """Into the first schema, so that the server has every later migration to run."""
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    config = Config()
    config.set_main_option("script_location", str(ROOT / "migrations"))
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0001")
    engine.dispose()
    with closing(sqlite3.connect(sqlite_file)) as source, psycopg.connect(url) as target:
        for table in ("datasets", "jobs", "models", "aliases", "counters", "secrets"):
            rows = source.execute(f"SELECT * FROM {table}")
            columns = ", ".join(column[0] for column in rows.description)
            with target.cursor().copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        for table in ("datasets", "jobs", "models"):
            target.execute(f"SELECT setval('{table}_number_seq', max(number)) FROM {table}")
    sqlite_file.unlink()


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def upgraded(request, tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("format_1"), {}
    shutil.copytree(FOLDER / "store", folder / "store")
    if request.param == "postgres":
        settings["database_url"] = request.getfixturevalue("postgres").new_database()
        move_to_postgres(folder / "store" / "fitserve.db", settings["database_url"])
    with Server(folder, **settings) as running:
        yield running


def assert_answers_as(server, ref, subject, name, tolerance=1e-12):
    """`ref` gives the answer that was recorded for `subject`, by its own default threshold."""
    record = RECORDED[subject, name]
    request = json.loads(json.dumps(record["request"]).replace(subject, ref))
    request["path"] = request["path"].replace("&threshold=0.6", "")
    request.get("json", {}).pop("threshold", None)
    expected = record["answer"] | {"model": ref}
    assert list(differences(ask(server, request), expected, (name,), tolerance)) == []


@pytest.mark.parametrize("subject", SUBJECTS)
def test_the_recorded_answers_are_repeated(upgraded, subject):
    changed = []
    for record in RECORDS:
        if record["subject"] == subject:
            found, recorded = map(
                with_cells_counted, (ask(upgraded, record["request"]), record["answer"])
            )
            changed += differences(found, recorded, (record["name"],))
    assert not changed, "\n".join(changed)


def test_the_queued_job_runs_with_its_stored_options(upgraded):
    (job,) = [job for job in upgraded.json("/jobs")["items"] if job["name"] == "queued"]
    job = upgraded.json(f"/jobs/{job['id']}", wait=100)
    assert job["status"] == "succeeded", job
    for name in ("predict", "metrics"):
        assert_answers_as(upgraded, job["model"], "ridge:1", name, tolerance=1e-6)


def test_a_stored_dataset_trains_the_next_version(upgraded):
    asked = {
        "dataset_id": RECORDED["ridge:1", "card"]["answer"]["dataset_id"],
        "name": "ridge",
        "target": "Miete",
        "model_type": "linear",
        "hyperparameters": {"alpha": 2},
        "scaling": "minmax",
        "wait": 100,
    }
    reply = upgraded.post("/jobs", json=asked)
    assert reply.status_code == 200, reply.text
    for name in ("predict", "metrics"):
        assert_answers_as(upgraded, "ridge:2", "ridge:1", name, tolerance=1e-6)


@pytest.mark.parametrize("subject", CLASSIFIERS)
def test_a_version_saved_from_an_old_one_answers_alike(upgraded, subject):
    reply = upgraded.post(f"/models/{subject}/versions", json={"threshold": 0.6})
    assert reply.status_code == 201, reply.text
    assert reply.json()["ref"] != subject
    for name in ("predict at 0.6", "metrics at 0.6"):
        assert_answers_as(upgraded, reply.json()["ref"], subject, name)


def test_an_old_version_is_told_to_retrain_and_can_be(upgraded):
    assert "Retrain" in upgraded.get("/models/ols:1/drift").json()["detail"]
    reply = upgraded.post("/models/ols:1/retrain", data={"wait": 100, "name": "again"})
    assert reply.status_code == 200, reply.text
    assert upgraded.json("/models/again/drift")["rows"] == 0
    old, new = (upgraded.json("/metrics", model=ref) for ref in ("ols:1", "again"))
    assert new["rows"] == old["rows"] and new["baseline"] == pytest.approx(old["baseline"])
    found = upgraded.post("/compare", data={"a": "ols:1", "b": "again"}).json()
    assert f"{old['rows']['test']} are new to both" in found["detail"]  # too few to compare
