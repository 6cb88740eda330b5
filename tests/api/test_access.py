"""Keys, the keyless mode, and limits on bodies."""

import re
import socket
import subprocess

import httpx
import pytest

from app.api.access import check_local
from app.errors import Forbidden
from tests.support.machine import FITSERVE
from tests.support.server import Server, problem


def test_every_route_asks_for_a_key(server):
    open_paths, predicting = set(), set()
    for path, operations in server.json("/openapi.json")["paths"].items():
        for method, operation in operations.items():
            url = server.url + re.sub(r"{\w+}", "x", path)
            if not operation["security"]:
                open_paths.add(path)
                assert httpx.request(method, url).is_success
                continue
            for headers in ({}, {"Authorization": "Bearer wrong"}):
                reply = httpx.request(method, url, headers=headers)
                assert (reply.status_code, "fitserve key" in reply.text) == (401, True)
            reply = httpx.request(method, url, headers={"Authorization": "Bearer predict-key"})
            if reply.status_code != 403:
                predicting.add(path)
    assert open_paths == {"/health", "/ready", "/v2/health/live", "/v2/health/ready"}
    ours = {path for path in predicting if not path.startswith("/v2")}
    assert ours == {"/predict", "/predict/file", "/models/{ref}/invocations", "/models/{ref}/ping"}


def test_the_key_is_checked_before_the_body_is_read(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(b"POST /train HTTP/1.1\r\nHost: x\r\nContent-Length: 99999\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 401"


def test_a_key_is_made_once_and_kept(tmp_path):
    server = Server(tmp_path, api_keys="")
    with server:
        key = subprocess.check_output([FITSERVE, "key"], env=server.env, text=True).strip()
        problem(server.get("/models"), 401)
    with server:
        assert server.get("/models", headers={"Authorization": f"Bearer {key}"}).is_success
    assert "fitserve key" in server.log.read_text()
    assert key not in server.log.read_text()


@pytest.fixture(scope="module")
def keyless(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keyless")
    with Server(folder, "--no-auth", max_upload_mb=1, max_body_mb=0.1) as server:
        yield server


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.com"},
        {"Host": "localhost.example.com"},
        {"Origin": "https://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"Forwarded": "for=127.0.0.1"},
    ],
)
def test_without_keys_only_local_callers_are_answered(keyless, headers):
    assert httpx.get(f"{keyless.url}/models", headers={"Origin": keyless.url}).is_success
    problem(httpx.get(f"{keyless.url}/models", headers=headers), 403)


def test_without_keys_a_remote_peer_is_refused():
    with pytest.raises(Forbidden, match="another machine"):
        check_local({"client": ("192.0.2.1", 1)}, {b"host": b"localhost"})


def test_without_keys_only_loopback_is_bound(tmp_path):
    command = [FITSERVE, "serve", "--no-auth", "--host", "not-loopback.invalid"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (result.returncode, "loopback only" in result.stderr) == (2, True)


def test_bodies_are_limited(keyless):
    problem(keyless.upload("/datasets", "1,2\n" * 300_000), 413, "FITSERVE_MAX_UPLOAD_MB")
    problem(keyless.post("/predict", content=b" " * 200_000), 413, "FITSERVE_MAX_BODY_MB")
    for path in ("/predict", "/jobs"):
        problem(keyless.post(path, content=iter([b" " * 50_000] * 4)), 413)
    assert keyless.files("datasets") == []
