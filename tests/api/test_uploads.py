"""A file that is to be stored is synced while it arrives."""

import asyncio

import httpx
import pytest
from starlette.requests import Request

from app.api.uploads import receive_form
from app.errors import Unavailable
from app.settings import MB

CONTENT = bytes(range(256)) * (40 * 1024)


def received(path, sync):
    sent = httpx.Request("POST", "http://127.0.0.1/", files={"file": ("t.csv", CONTENT)})
    body = sent.read()
    parts = [body[start : start + MB] for start in range(0, len(body), MB)]

    async def receive():
        await asyncio.sleep(0.002)
        return {"type": "http.request", "body": parts.pop(0), "more_body": bool(parts)}

    async def upload():
        headers = [(b"content-type", sent.headers["content-type"].encode())]
        request = Request({"type": "http", "headers": headers}, receive)
        async with receive_form(request, path, True, sync) as (file, _):
            return file.path.read_bytes()

    return asyncio.run(upload())


def test_the_first_sync_comes_before_the_file_is_whole(tmp_path):
    sizes = []
    assert received(tmp_path / "upload", lambda path: sizes.append(path.stat().st_size)) == CONTENT
    assert 0 < sizes[0] < len(CONTENT)


def test_a_failure_that_only_the_first_sync_hears_of_fails_the_upload(tmp_path):
    failures = [Unavailable("disk_full", "The disk is full.")]

    def sync(path):
        if failures:
            raise failures.pop()

    with pytest.raises(Unavailable):
        received(tmp_path / "upload", sync)
    assert not list(tmp_path.iterdir())
