"""Real infrastructure: what it refuses is named, and what it does slowly costs nothing."""

import os
import resource
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import psycopg
import pytest
import yaml

from app.errors import Invalid
from app.jobs import memory
from app.jobs.engine import Worker, explained
from app.settings import Settings
from app.storage.address import connection_of
from app.storage.storage import Storage
from tests.support.cluster import S3, Relay
from tests.support.machine import FITSERVE, ROOT, free_port, program
from tests.support.postgres import PgBouncer
from tests.support.server import Server, memory_growth, problem
from tests.support.tables import churn_frame

MB = 2**20
TRAINING = {"target": "churn", "model_type": "logistic"}


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """Its store's name has characters that mean something in a URL."""
    folder = tmp_path_factory.mktemp("local")
    server = Server(folder, store=(store := folder / "q?x a%20b"))
    server.store = store
    # Root could write to a read-only folder.
    plain_user = [program("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    server.launch(*plain_user)
    yield server.ready()
    server.stop()


@pytest.fixture(scope="module")
def remote(tmp_path_factory, postgres):
    """Postgres behind PgBouncer, and S3 behind a relay that can be slow, or refuse."""
    folder = tmp_path_factory.mktemp("remote")
    with S3(folder) as s3, Relay(s3.port) as relay, PgBouncer(postgres) as pooler:
        env = s3.client_env | {"AWS_ENDPOINT_URL": relay.url}
        settings = {"store": s3.store, "database_url": pooler.new_database(), "lease_seconds": 3}
        with Server(folder, env=env, **settings) as server:
            yield server, relay


def test_a_store_s_name_is_taken_as_given(local):
    assert local.train(churn_frame().to_parquet(), **TRAINING)["status"] == "succeeded"
    assert [file.parent for file in local.folder.rglob("*.db")] == [local.store]


def test_a_read_only_store(local):
    ref = local.train(churn_frame(), **TRAINING)["model"]
    dataset = local.upload("/datasets", churn_frame()).json()["id"]
    folders = [each for each in local.store.iterdir() if each.is_dir()]
    try:
        for folder in folders:
            folder.chmod(0o500)
        problem(local.upload("/datasets", churn_frame()), 503, "Permission denied")
        problem(local.post(f"/models/{ref}/versions", json={"threshold": 0.1}), 503, "denied")
        problem(local.get("/ready"), 503, "read-only")
        assert local.get(f"/models/{ref}/metrics").is_success
        for path in (f"/datasets/{dataset}", f"/models/{ref}"):
            assert (local.delete(path).status_code, local.get(path).status_code) == (204, 404)
    finally:
        for folder in folders:
            folder.chmod(0o700)


def test_a_removed_dataset_file_is_named(local):
    dataset = local.upload("/datasets", churn_frame()).json()["id"]
    (local.store / "datasets" / dataset).unlink()
    reply = local.post("/jobs", json=TRAINING | {"dataset_id": dataset, "wait": 60})
    assert problem(reply, 409, f"datasets/{dataset} is missing") == "missing_file"
    assert local.delete(f"/datasets/{dataset}").status_code == 204


def test_a_delete_races_nothing_into_a_500_or_an_orphan(local):
    before = local.files("models"), local.files("reports")
    first = local.train(churn_frame(), name="raced", **TRAINING)["model"]

    def copy(ref):
        return local.post(f"/models/{ref}/versions", json={"threshold": 0.1})

    with ThreadPoolExecutor() as pool:
        for turn in range(30):
            ref = copy(first).json()["ref"]
            racing = [pool.submit(copy, ref)]
            racing += [
                pool.submit(local.get, f"/models/{ref}/{x}") for x in ("metrics", "artifact")
            ]
            time.sleep(turn / 1000)
            assert local.delete(f"/models/{ref}").status_code == 204
            assert {each.result().status_code for each in racing} <= {200, 201, 404}
    for card in local.json("/models", name="raced")["items"]:
        local.delete(f"/models/{card['ref']}")
    assert (local.files("models"), local.files("reports")) == before


def test_writes_through_pgbouncer_in_transaction_mode(remote):
    server, _ = remote
    server.train(churn_frame(), name="m", **TRAINING)
    assert server.post("/models/m/versions", json={"threshold": 0.1}).status_code == 201
    assert server.json("/models/m:2/metrics")["threshold"] == 0.1
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(
            lambda i: server.put(f"/models/m/aliases/a{i}", json={"version": 1}), range(80)
        )
        assert {reply.status_code for reply in replies} == {200}


def test_a_slow_store_costs_no_lease_and_holds_up_no_listing_or_write(remote):
    server, relay = remote
    ref = server.train(churn_frame(), name="kept", **TRAINING)["model"]
    server.get(f"/models/{ref}/ping")
    path = server.start_slow_job()
    with ThreadPoolExecutor(12) as pool:
        with relay.holding():
            uploads = [pool.submit(server.upload, "/datasets", "a,b\n1,2\n3,4") for _ in range(12)]
            time.sleep(5)  # longer than the lease
            job = server.json(path)
            assert server.post(f"{path}/cancel").json()["status"] == "cancelled"
            assert server.put("/models/kept/aliases/a", json={"version": 1}).is_success
            for gone in ("/models/kept/aliases/a", f"/models/{ref}"):
                assert server.delete(gone).status_code == 204
            assert server.get("/models").is_success and not any(x.done() for x in uploads)
        assert {each.result().status_code for each in uploads} == {201}
    assert (job["status"], job["attempts"]) == ("running", 1)


def test_a_hung_store_is_not_taken_for_the_database(remote):
    server, relay = remote
    with ThreadPoolExecutor(12) as pool, relay.holding():
        for reply in pool.map(server.get, ["/ready"] * 12):
            assert problem(reply, 503) == "store_unavailable"


def test_a_full_temporary_folder_is_not_blamed_on_s3(remote):
    server, _ = remote
    dataset = server.upload("/datasets", churn_frame(4000)).json()["id"]
    for worker in (workers := server.workers()):
        worker.rlimit(psutil.RLIMIT_FSIZE, (10_000, psutil.RLIM_INFINITY))
    try:
        reply = server.post("/jobs", json=TRAINING | {"dataset_id": dataset, "wait": 60})
    finally:
        for worker in workers:
            worker.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
    assert problem(reply, 507) == "disk_full"


@pytest.mark.parametrize(("status", "code"), [(403, "AccessDenied"), (404, "NoSuchBucket")])
def test_s3_s_refusal_is_named(remote, status, code):
    server, relay = remote
    job = server.train(churn_frame(), **TRAINING)
    with relay.refusing(status, code):
        problem(server.upload("/datasets", churn_frame()), 503, code)
        for path in ("/ready", f"/models/{job['model']}/metrics"):
            problem(server.get(path), 503, code)
        assert server.delete(f"/datasets/{job['dataset_id']}").status_code == 204
    log = server.log.read_text()
    assert code in log and relay.SECRET not in log


def test_an_upload_to_s3_takes_little_memory(remote):
    server, _ = remote
    with memory_growth(server, workers=False) as growth:
        job = server.submit(b"%PDF-" + bytes(120 * MB), wait=0)
    assert job.status_code == 202 and growth() < 70 * MB
    server.post(f"{job.headers['Location']}/cancel")


def test_a_database_that_cannot_be_used_is_one_line_at_start(tmp_path, postgres):
    def refusal(url):
        env = Server(tmp_path, database_url=url).env
        command = [FITSERVE, "serve", "--port", "0"]
        result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=100)
        assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
        assert "s3cret" not in result.stderr
        return result.stderr

    with psycopg.connect(url := postgres.new_database(), autocommit=True) as connection:
        connection.execute("CREATE ROLE guest LOGIN")
        assert "GRANT" in refusal(url.replace("postgres@", "guest:s3cret@"))
        connection.execute("CREATE TABLE alembic_version AS SELECT 'later' AS version_num")
    assert "'later'" in (line := refusal(url)) and "Upgrade" in line
    assert "FITSERVE_DATABASE_URL" in refusal(url.replace("postgres@", "a:s3cret@") + "?no=1")


def test_a_database_url_is_taken_as_given(tmp_path, postgres):
    url = postgres.new_database().replace("@", f":p@ss@127.0.0.1:{free_port()},")
    settings = Settings(store=str(tmp_path), database_url=f"{url}?connect_timeout=30")
    with closing(Storage(settings)) as storage, storage.database.read() as connection:
        info = connection.connection.driver_connection.info
        assert (info.port, info.password) == (postgres.port, "p@ss")
        assert info.get_parameters()["connect_timeout"] == "30"


@pytest.mark.parametrize(
    ("url", "user", "password"),
    [
        ("u:a/b%3Fc@h/d?application_name=x@y", "u", "a/b?c"),
        ("me@corp:p@s?s@h:5432/d", "me@corp", "p@s?s"),
        ("h:5432/d?user=me@corp&password=s3cret", "me@corp", "s3cret"),
        ("u@h:5432/d?password=s3@cret", "u", "s3@cret"),
        ("h?password=s3@cret", None, "s3@cret"),
    ],
)
def test_no_part_of_a_password_becomes_the_host(url, user, password):
    given = connection_of(f"postgres://{url}")[1]
    assert (given["host"], given.get("user"), given["password"]) == ("h", user, password)


@pytest.mark.parametrize("url", ["u:p@s3cret/x@h/d", "u:s3cret?x=y@h/d"])
def test_a_url_with_two_readings_is_refused(url):
    with pytest.raises(Invalid, match="%40") as refusal:
        connection_of(f"postgres://{url}")
    assert "s3cret" not in refusal.value.detail


def test_compose_keeps_the_password_out_of_the_url():
    compose = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    api = compose["api"]["environment"]
    assert api["PGPASSWORD"] == compose["db"]["environment"]["POSTGRES_PASSWORD"]
    assert "password" not in connection_of(api["FITSERVE_DATABASE_URL"])[1]


@pytest.mark.parametrize(
    ("own", "files", "megabytes"),
    [
        ("0::/", {"memory.max": 300 * MB, "memory.high": "max"}, 300),
        ("0::/", {"memory.max": 300 * MB, "memory.high": 200 * MB}, 200),
        ("0::/a/b", {"a/memory.max": 100 * MB, "a/b/memory.max": "max"}, 100),
        ("4:memory:/docker/1\n1:cpu:/", {"memory/memory.limit_in_bytes": 400 * MB}, 400),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, None),
    ],
)
def test_the_memory_limit_is_the_cgroup_s(tmp_path, own, files, megabytes):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    expected = megabytes * MB if megabytes else psutil.virtual_memory().total
    assert memory.available_bytes(tmp_path) == expected


def test_workers_share_the_memory_and_the_largest_gives_way(tmp_path, monkeypatch):
    def hold(engine, megabytes):
        code = f"import time; held = b'1' * {megabytes * MB}; time.sleep(100)"
        return engine.submit(100, exec, code, {})

    monkeypatch.setenv("TMPDIR", str(tmp_path))
    limits = resource.getrlimit(resource.RLIMIT_RSS)
    resource.setrlimit(resource.RLIMIT_RSS, (750 * MB, limits[1]))  # read as a cgroup's limit is
    try:
        with closing(Worker(None)) as one, closing(Worker(None)) as other:
            small, large = hold(one, 200), hold(other, 400)
            assert "shared with other work" in explained(large.exception()).detail
            assert not small.done()
            other.submit(100, exec, f"import os; os.kept = b'1' * {300 * MB}", {}).result()
            one.close()
            fits = f"import time; held = b'1' * {400 * MB}; time.sleep(0.5)"
            assert one.submit(100, exec, fits, {}).exception() is None  # beside an idle worker
    finally:
        resource.setrlimit(resource.RLIMIT_RSS, limits)
