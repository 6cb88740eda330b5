"""A UTF-8 file's lines, one by one or a block at a time."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import IO

from app.errors import Invalid
from app.settings import MB

_LONGEST_LINE = 32 * MB
_LINE_END = re.compile(rb"\r\n?|\n")
_PIECE = 2**12
_FIRST_BLOCK = 2**18
"""Small, since it is split into lines to skip the header."""


class Lines(Iterator[str]):
    def __init__(self, file: IO[bytes], block_bytes: int) -> None:
        self.number = 1
        """Of the next line."""
        self.waiting: deque[bytes] = deque()
        """What is left of the block that is being read line by line."""
        self._blocks = _blocks(file, block_bytes)

    def __next__(self) -> str:
        if not self.waiting:
            self.put_back_block(next(self._blocks))
        self.number += 1
        return self.waiting.popleft().decode()

    def skip(self, count: int) -> None:
        for _ in islice(self, count):
            pass

    def put_back(self, lines: list[str]) -> None:
        self.number -= len(lines)
        self.waiting.extendleft(line.encode() for line in reversed(lines))

    def take_block(self) -> bytes:
        """Whole lines, which the caller either adds to `number` or puts back. Empty at the end."""
        block = b"".join([*self.waiting, next(self._blocks, b"")])
        self.waiting.clear()
        return block

    def put_back_block(self, block: bytes) -> None:
        self.waiting.extend(block.splitlines(keepends=True))


def _blocks(file: IO[bytes], size: int) -> Iterator[bytes]:
    """It finds where a block's last line ends before reading it, which saves a copy."""
    start, wanted = file.tell(), min(size, _FIRST_BLOCK)
    while True:
        file.seek(start + wanted - 1)
        length = wanted - 1 + _rest_of_line(file)
        file.seek(start)
        if not (block := file.read(length)):
            return
        yield block
        start, wanted = start + length, size


def _rest_of_line(file: IO[bytes]) -> int:
    """Its length, with the line's end."""
    length = 0
    while piece := file.read(_PIECE):
        if end := _LINE_END.search(piece):
            is_cut = end.end() == len(piece) and end[0] == b"\r" and file.read(1) == b"\n"
            return length + end.end() + is_cut
        if (length := length + len(piece)) > _LONGEST_LINE:
            detail = f"A line is longer than {_LONGEST_LINE // MB} MB. Is this file a table?"
            raise Invalid("line_too_long", detail)
    return length
