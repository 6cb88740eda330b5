"""Streams a multipart form's file to where it is needed.

Starlette's own reader spools it elsewhere first, and the copy costs as much as the upload.
"""

import asyncio
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import parse_qs

from fastapi import Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from app.api import threads
from app.api.spool import clean_up
from app.errors import Invalid, TooLarge, quoted
from app.settings import MB

MOST_FIELD_BYTES = 2 * MB
_ONE_FILE = "Send one table as the multipart field 'file', as curl -F file=@data.csv does."


class Upload(NamedTuple):
    path: Path
    filename: str
    """Only a label. It never becomes a path. Empty if the form had no file."""


class _Form:
    """The parser's callbacks."""

    def __init__(self, needs_file: bool) -> None:
        self.needs_file = needs_file
        self.fields: dict[str, list[bytearray]] = defaultdict(list)
        self.filename: str | None = None
        self.unwritten: list[memoryview] = []
        self.is_complete = False
        self._headers: list[bytes] = []
        self._field: bytearray | None = None
        self._size = 0

    def on_header_begin(self) -> None:
        self._headers.append(b"")

    def on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._count(end - start)
        self._headers[-1] += data[start:end]

    def on_headers_finished(self) -> None:
        parsed = (parse_options_header(value) for value in self._headers)
        part = next((options for kind, options in parsed if kind == b"form-data"), {})
        name, self._headers = part.get(b"name", b"").decode(errors="replace"), []
        self._count(100)
        if name != "file" or not (self.needs_file or part.get(b"filename")):
            self.fields[name].append(field := bytearray())
            self._field = field
        elif self.filename is None and b"filename" in part:
            self.filename, self._field = part[b"filename"].decode(errors="replace"), None
        else:
            raise Invalid("invalid_field", _ONE_FILE)

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        if self._field is None:
            self.unwritten.append(memoryview(data)[start:end])
        else:
            self._count(end - start)
            self._field += data[start:end]

    def on_end(self) -> None:
        self.is_complete = True

    def _count(self, size: int) -> None:
        self._size += size
        if self._size > MOST_FIELD_BYTES:
            detail = f"The fields beside the file are over {MOST_FIELD_BYTES // MB} MB."
            raise TooLarge("too_large", f"{detail} {_ONE_FILE}")

    def write_to(self, file: IO[bytes]) -> None:
        file.writelines(self.unwritten)
        self.unwritten.clear()


async def read_short(request: Request) -> bytes:
    """A body of options. It is parsed in this process, so it has the limit of a form's fields."""
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > MOST_FIELD_BYTES:
            detail = f"The body is over {MOST_FIELD_BYTES // MB} MB, and this route takes no rows."
            raise TooLarge("too_large", f"{detail} Send less.")
    return bytes(body)


def _without_file(fields: dict[str, list[str]]) -> dict[str, list[str]]:
    """A browser sends an empty field where no file was chosen."""
    if any(fields.pop("file", ())):
        raise Invalid("invalid_field", _ONE_FILE)
    if any(name.lstrip().startswith("{") for name in fields):
        raise Invalid("invalid_field", "This route takes a form, as curl -F sends it, not JSON.")
    return fields


@asynccontextmanager
async def receive_form(
    request: Request, path: Path, needs_file: bool, sync: Callable[[Path], None] | None
) -> AsyncIterator[tuple[Upload, dict[str, list[str]]]]:
    """Write the form's `file` to `path`, which goes afterwards unless it has been moved.

    A file that is to be stored gets a `sync` while it arrives, which leaves little for the last.
    """
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind != b"multipart/form-data" and not needs_file:  # as clients send a form without files
        body = (await read_short(request)).decode(errors="replace")
        yield Upload(path, ""), _without_file(parse_qs(body, keep_blank_values=True))
        return
    if kind != b"multipart/form-data" or not options.get(b"boundary"):
        raise Invalid("invalid_field", _ONE_FILE)
    form = _Form(needs_file)
    callbacks: Any = {name: getattr(form, name) for name in vars(_Form) if name.startswith("on_")}
    syncing: asyncio.Task[None] | None = None
    try:
        with open(path, "xb", opener=partial(os.open, mode=0o600)) as file:
            parser = MultipartParser(options[b"boundary"], callbacks)
            async for chunk in request.stream():
                parser.write(chunk)
                if len(form.unwritten) > 32 or sum(map(len, form.unwritten)) > 2 * MB:
                    await threads.spooling(form.write_to, file)
                    if sync and (not syncing or (syncing.done() and not syncing.exception())):
                        syncing = asyncio.create_task(threads.storing(sync, path))
            await threads.spooling(form.write_to, file)
        if syncing:
            await syncing  # the system reports a failed write only once
        if (form.filename is None and needs_file) or not form.is_complete:
            raise Invalid(
                "invalid_field", "The form is cut short. " * (not form.is_complete) + _ONE_FILE
            )
        label = "".join(
            filter(str.isprintable, (form.filename or "").replace("\\", "/").rpartition("/")[2])
        )
        texts = {
            name: [each.decode(errors="replace") for each in values]
            for name, values in form.fields.items()
        }
        yield (
            Upload(path, "" if form.filename is None else label[-200:] or "table"),
            _without_file(texts),
        )
    except FormParserError as error:
        raise Invalid("invalid_field", f"The form is broken: {quoted(str(error))}.") from None
    finally:
        if syncing:
            syncing.cancel()
        await clean_up(partial(path.unlink, missing_ok=True))
