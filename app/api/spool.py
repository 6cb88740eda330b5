"""Large bodies and replies pass through files, so the API process never holds them."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from app.api import threads
from app.storage import scratch

_BLOCK_BYTES = 2**18


async def clean_up(action: Callable[[], object]) -> None:
    """In a thread, as freeing a large file is slow; and to its end, even if the caller leaves."""
    await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, action))


@asynccontextmanager
async def own_folder() -> AsyncIterator[Path]:
    folder = Path(mkdtemp(dir=scratch.folder()))
    try:
        yield folder
    finally:
        await clean_up(partial(shutil.rmtree, folder, ignore_errors=True))


class FileReply(Response):
    """It opens the file at once, and so outlives the file's folder."""

    def __init__(self, path: Path, headers: Mapping[str, str]) -> None:
        self._file = path.open("rb", buffering=0)
        size = os.fstat(self._file.fileno()).st_size
        super().__init__(headers={**headers, "Content-Length": str(size)})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            while block := await threads.spooling(self._file.read, _BLOCK_BYTES):
                await send({"type": "http.response.body", "body": block, "more_body": True})
            await send({"type": "http.response.body", "body": b""})
        finally:
            await clean_up(self._file.close)
