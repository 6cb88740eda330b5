"""Takes a table out of its gzip or zip."""

import gzip
import re
import shutil
import zipfile
from io import BufferedIOBase
from pathlib import Path
from typing import IO

from app.errors import Invalid, listed
from app.settings import MB, Limits
from app.tables.formats.bounds import check_unpacked
from app.tables.formats.kinds import file_kind, not_a_table
from app.tables.source import no_rows

_MOST_LAYERS = 2
_NO_TABLE = re.compile(
    r"(?i)(^|/)(__MACOSX/|\.[^./]|thumbs\.db$|readme|licen[cs]e(\.txt|\.md)?$|$)"
)


def unpack(path: Path, scratch: Path, limits: Limits) -> Path:
    """The table's own file, which is `path` itself unless that is packed."""
    for layer in range(_MOST_LAYERS + 1):
        kind, inner = file_kind(path), scratch / f"unpacked-{layer}"
        if kind == "gzip":
            with gzip.open(path) as stream:
                _copy(stream, inner, limits)
        elif kind == "zip" and not _is_workbook(path):
            with zipfile.ZipFile(path) as archive, _only_member(archive) as member:
                _copy(member, inner, limits)
        else:
            return path
        path = inner
    raise not_a_table("an archive within archives")


def _is_workbook(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return any(name.startswith(("xl/", "content.xml")) for name in archive.namelist())


def _only_member(archive: zipfile.ZipFile) -> IO[bytes]:
    names = [name for name in archive.namelist() if not _NO_TABLE.search(name)]
    if not names:
        raise no_rows()
    if "[Content_Types].xml" in names:
        raise not_a_table("a Word or PowerPoint document")
    if len(names) > 1:
        detail = f"This zip archive holds several files: {listed(names)}. Send one table alone."
        raise Invalid("unreadable_file", detail)
    try:
        return archive.open(names[0])
    except RuntimeError:
        raise not_a_table("a zip archive with a password or an unusual compression") from None


def _copy(stream: IO[bytes] | BufferedIOBase, target: Path, limits: Limits) -> None:
    """Measures first, since a header can lie and the disk should get nothing that is refused."""
    while stream.read(MB):
        check_unpacked(stream.tell(), limits)
    stream.seek(0)
    with target.open("wb") as file:
        shutil.copyfileobj(stream, file)
