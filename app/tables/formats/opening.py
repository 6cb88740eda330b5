"""The one way into a file: tells its format by its first bytes and opens the right reader."""

import codecs
import gzip
import io
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, cast

import chardet
import polars as pl
from python_calamine import CalamineError

from app.errors import Invalid, listed
from app.settings import MB, Limits
from app.tables.formats.bounds import check_cells
from app.tables.formats.delimited import read_delimited
from app.tables.formats.json_records import read_json
from app.tables.formats.packed import measure_stream, measure_workbook
from app.tables.formats.parquet import read_parquet
from app.tables.formats.workbook import read_workbook
from app.tables.options import ReadOptions
from app.tables.source import Batch, Source

_FORMATS = "CSV, TSV, space-separated text, JSON records, Parquet, xlsx, xls or ods"
_ZIP, _GZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0", b"PAR1"
_JSON_START = re.compile(rb'\s*(\[\s*[{\[\]]|\{\s*")')
_JSON_UNDER_A_NOTE = re.compile(rb"(?:\s*(?://|#|```).*\n)+" + _JSON_START.pattern)
_WORD = re.compile(rb"[@-\xff]+")
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp874", "cp932", "cp949", "gb18030", "big5hkscs"),
]
_DAMAGE = (
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException, CalamineError),
    *(zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError),
)
_IGNORED_OPTIONS = {
    "text": {"sheet"},
    "workbook": {"delimiter", "encoding"},
    "json": {"sheet", "delimiter", "header", "skip_rows"},
    "parquet": {"sheet", "delimiter", "header", "skip_rows", "encoding"},
}


@contextmanager
def open_source(
    path: Path, options: ReadOptions, limits: Limits, expected: Sequence[str] = ()
) -> Iterator[Source]:
    """`expected` are column names that a model needs, by which the header can be recognised."""
    with ExitStack() as stack:
        with _damage_explained(path):
            source = _Opener(options, limits, list(expected), stack).open(path)
        kind = source.detected["format"]
        if ignored := sorted(name for name in _IGNORED_OPTIONS[kind] if getattr(options, name)):
            detail = f"{listed(ignored)} has no effect on this file, whose format is {kind}."
            raise Invalid("ignored_field", f"{detail} Remove it.")

        def checked_batches() -> Iterator[Batch]:
            with _damage_explained(path):
                for batch in source.batches():
                    check_cells(batch, source, limits)
                    yield batch

        yield replace(source, batches=checked_batches)


@contextmanager
def _damage_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        detail = f"The file isn't text in the expected encoding. Set encoding, or send {_FORMATS}."
        raise Invalid("unreadable_file", detail) from None
    except _DAMAGE as error:
        reason = str(error).replace(str(path), "").partition("\n")[0][:200]
        detail = (
            f"The file is damaged, cut short or locked ({reason}). Save it again as {_FORMATS}."
        )
        raise Invalid("unreadable_file", detail) from None


@dataclass
class _Opener:
    options: ReadOptions
    limits: Limits
    expected: list[str]
    stack: ExitStack

    def open(self, path: Path) -> Source:
        file: IO[bytes] = self.stack.enter_context(path.open("rb"))
        if _start(file).startswith(_GZIP):
            packed = cast(IO[bytes], gzip.GzipFile(fileobj=file))
            measure_stream(packed, self.limits)
            shutil.copyfileobj(packed, file := self._temporary())
        start = _start(file)
        if start.startswith(_PARQUET):
            return read_parquet(Path(file.name), self.options, self.limits)
        if start.startswith(_ZIP):
            self._check_archive(file)
        if start.startswith((_ZIP, _OLD_EXCEL)):
            return read_workbook(file, self.options, self.limits, self.expected)
        return self._text(file)

    def _check_archive(self, file: IO[bytes]) -> None:
        with zipfile.ZipFile(file) as archive:
            if not any(name.startswith(("xl/", "content.xml")) for name in archive.namelist()):
                detail = "This zip archive is no workbook. Send the table itself, or gzip it."
                raise Invalid("unreadable_file", detail)
            measure_workbook(archive, self.limits)
        file.seek(0)

    def _text(self, file: IO[bytes]) -> Source:
        encoding = self.options.encoding or _encoding(file)
        if _start(file).startswith(codecs.BOM_UTF8) or encoding not in ("ascii", "utf-8"):
            text = io.TextIOWrapper(file, encoding, newline="")
            recoded = io.TextIOWrapper(file := self._temporary(), "utf-8", newline="")
            recoded.write(text.read(1).removeprefix("\ufeff"))
            shutil.copyfileobj(text, recoded)
            recoded.detach()
        if _JSON_UNDER_A_NOTE.match(_start(file)):
            detail = "This JSON has a comment or a code fence above it. Remove that."
            raise Invalid("unreadable_file", detail)
        if json_start := _JSON_START.match(_start(file)):
            is_array = json_start[1].startswith(b"[")
            source = read_json(Path(file.name), is_array, self.options, self.limits)
        else:
            source = read_delimited(file, self.options, self.limits, self.expected)
        source.detected["encoding"] = encoding
        return source

    def _temporary(self) -> IO[bytes]:
        return self.stack.enter_context(NamedTemporaryFile(prefix="fitserve-"))


def _start(file: IO[bytes]) -> bytes:
    file.flush()
    file.seek(0)
    start = file.read(4096)
    file.seek(0)
    return start


def _encoding(file: IO[bytes]) -> str:
    # chardet gets the words that aren't ASCII, however late they come. A table's digits mislead it.
    start = _start(file)
    blocks = iter(lambda: file.read(MB) + file.readline(MB), b"")
    words = _WORD.findall(next((block for block in blocks if not block.isascii()), b""))
    sample = b" ".join(word for word in dict.fromkeys(words) if not word.isascii())
    found = chardet.detect(start if b"\0" in start else sample, include_encodings=_ENCODINGS)
    # A lone £ fits most code pages, and Western Excel is by far the likeliest source.
    return (found["encoding"] or "utf-8").lower() if found["confidence"] > 0.002 else "cp1252"
