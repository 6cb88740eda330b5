"""The one way into a file: tells its format by its first bytes and opens the right reader."""

import io
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import chardet
import polars as pl

from app.errors import Invalid
from app.settings import MB, Limits
from app.tables.delimited import read_delimited
from app.tables.options import ReadOptions
from app.tables.source import Batch, Source, check_cells
from app.tables.structured import read_parquet

_FORMATS = "CSV, TSV, space-separated text or Parquet"


@contextmanager
def open_source(path: Path, options: ReadOptions, limits: Limits) -> Iterator[Source]:
    try:
        with ExitStack() as stack:
            source = _open(path, options, limits, stack)
            source.batches = _checked(source.batches, source, limits)
            yield source
    except UnicodeError:
        detail = f"The file isn't text in the expected encoding. Send {_FORMATS}, or set encoding."
        raise Invalid("unreadable_file", detail) from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        detail = f"The file is damaged or cut short ({str(error).splitlines()[0][:200]})."
        raise Invalid("unreadable_file", f"{detail} Export it again.") from None


def _open(path: Path, options: ReadOptions, limits: Limits, stack: ExitStack) -> Source:
    file: IO[bytes] = stack.enter_context(path.open("rb"))
    if file.read(4) == b"PAR1":
        return read_parquet(path, options, limits)
    encoding = options.encoding or _encoding(file)
    file.seek(0)
    if encoding not in ("ascii", "utf-8"):
        text = io.TextIOWrapper(file, encoding, newline="")
        file = stack.enter_context(TemporaryFile())  # noqa: SIM115
        recoded = io.TextIOWrapper(file, "utf-8", newline="")
        shutil.copyfileobj(text, recoded)
        recoded.detach().seek(0)
    source = read_delimited(file, options, limits)
    source.detected["encoding"] = encoding
    return source


def _encoding(file: IO[bytes]) -> str:
    # Only a block with non-ASCII bytes says anything, and it may come late in the file.
    file.seek(0)
    blocks = iter(lambda: file.read(MB) + file.readline(MB), b"")
    sample = next((block for block in blocks if not block.isascii()), b"")
    return (chardet.detect(sample, max_bytes=2 * MB)["encoding"] or "utf-8").lower()


def _checked(batches: Iterator[Batch], source: Source, limits: Limits) -> Iterator[Batch]:
    for batch in batches:
        check_cells(batch, source, limits)
        yield batch
