"""Text in any encoding, as UTF-8."""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

import chardet

from app.errors import Finding, finding, quoted
from app.settings import MB

# Other one-byte code pages are left out, as chardet takes Western names and £ for them.
_CANDIDATES = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "iso8859-1", "cp932", "cp949", "gb18030", "big5hkscs"),
]
_MAX_BYTES = 16 * MB  # chardet holds all that it reads, and memory mustn't grow with the file
_MAX_ASCII_BYTES = 2**16  # only UTF-16 is left to find, and its first line shows it


class Decoded(NamedTuple):
    path: Path
    """The text in UTF-8, with no byte order mark."""
    encoding: str
    findings: list[Finding]


def decode(path: Path, scratch: Path, given: str | None) -> Decoded:
    encoding, findings = (given, []) if given else _detect(path)
    with path.open(encoding=encoding, newline="") as text:
        first = text.read(1)
        if encoding != "utf-8" or first == "\ufeff":
            path = scratch / "decoded"
            with path.open("w", encoding="utf-8", newline="") as recoded:
                recoded.write(first.removeprefix("\ufeff"))
                shutil.copyfileobj(text, recoded)
    return Decoded(path, encoding, findings)


def _detect(path: Path) -> tuple[str, list[Finding]]:
    with path.open("rb") as file:
        content = file.read(_MAX_BYTES)
    is_ascii = content.isascii()
    encoding = chardet.detect(
        content,
        max_bytes=_MAX_ASCII_BYTES if is_ascii else _MAX_BYTES,
        include_encodings=_CANDIDATES,
        prefer_superset=not is_ascii,  # for which it would decode all of it
        compat_names=False,
    )["encoding"]
    if encoding is None or encoding.startswith("utf"):  # control characters make it None
        return encoding or "utf-8", []
    if is_ascii:
        return "utf-8", []
    word = quoted(_first_word_beyond_ascii(content, encoding))
    message = f"The file isn't Unicode, and was read as {encoding}, which gives {word}. If that is"
    message += " wrong, set encoding, or save the file as UTF-8."
    return encoding, [finding("guessed_encoding", message)]


def _first_word_beyond_ascii(content: bytes, encoding: str) -> str:
    place = next(re.finditer(rb"[\x80-\xff]", content)).start()
    around = content[max(place - 20, 0) : place + 40].decode(encoding, errors="replace")
    return next(re.finditer(r"\w*([^\x00-\x7f]\w*)+", around))[0]
