"""A UTF-8 file's lines, one by one or a block at a time."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import IO

from app.errors import Invalid
from app.settings import MB

_LONGEST_LINE = 32 * MB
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
        block = b"".join(self.waiting) or next(self._blocks, b"")
        self.waiting.clear()
        return block

    def put_back_block(self, block: bytes) -> None:
        self.waiting.extend(block.splitlines(keepends=True))


def _blocks(file: IO[bytes], size: int) -> Iterator[bytes]:
    rest, wanted = b"", min(size, _FIRST_BLOCK)
    while piece := file.read(max(wanted, len(rest))):
        wanted = size
        # A final \r may be half of \r\n.
        end = max(piece.rfind(b"\n"), piece.rfind(b"\r", 0, -1)) + 1
        if end:
            yield rest + memoryview(piece)[:end]
            rest = b""
        rest += piece[end:]
        if len(rest) > _LONGEST_LINE:
            detail = f"A line is longer than {_LONGEST_LINE // MB} MB. Is this file a table?"
            raise Invalid("line_too_long", detail)
    if rest:
        yield rest
