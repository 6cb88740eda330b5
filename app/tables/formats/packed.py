"""Measures compressed files before anything is built from them. Their own headers can lie."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO

from app.errors import TooLarge
from app.settings import MB, Limits

BYTES_PER_CELL = 32
_FAR_CELL = re.compile(rb' r="([A-Z]{2,3})\d+"[^<>]*(?<!/)>')
_LAST_CELL = re.compile(rb'.* r="[A-Z]+(\d+)"[^<>]*(?<!/)>', re.DOTALL)


def check_unpacked(size: float, limits: Limits) -> None:
    if size > limits.max_unpacked_mb * MB:
        detail = f"The file unpacks to over {limits.max_unpacked_mb:,g} MB. Send less, or raise"
        raise TooLarge("unpacks_too_large", f"{detail} FITSERVE_MAX_UNPACKED_MB.")


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(MB), b"")


def measure_stream(stream: IO[bytes], limits: Limits) -> None:
    size = 0
    for block in _blocks(stream):
        check_unpacked(size := size + len(block), limits)
    stream.seek(0)


def measure_workbook(archive: zipfile.ZipFile, limits: Limits) -> None:
    """A sheet is loaded as a full rectangle, so one far cell counts for all that it spans."""
    check_unpacked(sum(member.file_size for member in archive.infolist()), limits)
    for member in archive.infolist():
        rows, columns = 0, 26
        with archive.open(member) as stream:  # fails if the content isn't of the stated size
            for block in _blocks(stream):
                if "worksheets/" in member.filename and (last := _LAST_CELL.match(block)):
                    rows = max(rows, int(last[1]))
                    columns = max([columns, *map(_column_number, set(_FAR_CELL.findall(block)))])
        check_unpacked((columns > 26) * rows * columns * BYTES_PER_CELL, limits)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
