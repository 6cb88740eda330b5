"""The one way into a file: unpacks it, decodes it and hands it to its format's reader."""

import errno
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from python_calamine import CalamineError

from app.errors import Invalid, listed
from app.settings import Limits
from app.tables.formats.bounds import check_cells
from app.tables.formats.columnar import read_columnar
from app.tables.formats.decoding import decode
from app.tables.formats.delimited import read_delimited
from app.tables.formats.json_records import read_json
from app.tables.formats.kinds import FORMATS, file_kind
from app.tables.formats.packed import unpack
from app.tables.formats.workbook import read_workbook
from app.tables.options import ReadOptions
from app.tables.source import Batch, Format, Source

_DAMAGE = (
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
)
_IGNORED_OPTIONS: dict[Format, set[str]] = {
    "text": {"sheet"},
    "workbook": {"delimiter", "encoding"},
    "json": {"sheet", "delimiter", "header", "skip_rows"},
    "parquet": {"sheet", "delimiter", "header", "skip_rows", "encoding"},
    "arrow": {"sheet", "delimiter", "header", "skip_rows", "encoding"},
}


@contextmanager
def open_source(
    path: Path, options: ReadOptions, limits: Limits, expected: Sequence[str] = ()
) -> Iterator[Source]:
    """`expected` are column names that a model needs, by which the header can be recognised."""
    with TemporaryDirectory(prefix="fitserve-") as scratch:
        with _damage_explained(path):
            source = _open(path, Path(scratch), options, limits, expected)
        kind = source.detected["format"]
        if ignored := sorted(name for name in _IGNORED_OPTIONS[kind] if getattr(options, name)):
            detail = f"{listed(ignored)} has no effect on this file, whose format is {kind}."
            raise Invalid("ignored_field", f"{detail} Remove it.")

        def checked(batches: Callable[..., Iterator[Batch]], *asked: object) -> Iterator[Batch]:
            with _damage_explained(path):
                for batch in batches(*asked):
                    check_cells(batch, source, limits)
                    yield batch

        quick = source.with_numbers and partial(checked, source.with_numbers)
        yield replace(source, batches=partial(checked, source.batches), with_numbers=quick)


def _open(
    path: Path, scratch: Path, options: ReadOptions, limits: Limits, expected: Sequence[str]
) -> Source:
    path = unpack(path, scratch, limits)
    kind = file_kind(path)
    if kind in ("parquet", "arrow", "arrow_stream"):
        return read_columnar(path, kind, options, limits)
    if kind in ("zip", "xls"):  # the only zip that `unpack` leaves is a workbook
        return read_workbook(path, options, limits, expected)
    text = decode(path, scratch, options.encoding)
    kind = file_kind(text.path)
    if kind in ("json_array", "json_lines"):
        source = read_json(text.path, options, limits, is_array=kind == "json_array")
    else:
        source = read_delimited(text.path, options, limits, expected)
    detected = source.detected | {"encoding": text.encoding}
    return replace(source, detected=detected, findings=text.findings + source.findings)


@contextmanager
def _damage_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        detail = (
            "This is binary data, or text in another encoding. Set encoding if it is text. Send"
        )
        raise Invalid("unreadable_file", f"{detail} the table as {FORMATS}.") from None
    except _DAMAGE as error:
        # A parser's OSError has no number, and a seek to a damaged offset gives EINVAL.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        reason = str(error).replace(str(path), "").partition("\n")[0][:200]
        detail = f"The file is damaged, cut short or locked ({reason}). Save it again as {FORMATS}."
        raise Invalid("unreadable_file", detail) from None
