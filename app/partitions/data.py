"""A stored table, as a worker gets hold of it. The heavy imports wait until then."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from app.settings import Limits
from app.storage.files import Store
from app.storage.handles import StoredFile
from app.tables.source import Source

if TYPE_CHECKING:
    from app.tables.table import Table


_TELLING_BYTES = 2**20


class TooBig(Exception):
    def __init__(self, size: float) -> None:
        self.bytes = size
        """About what the table would take."""


@dataclass(frozen=True)
class Data:
    store: Store
    files: tuple[StoredFile, ...]
    limits: Limits

    @property
    def filenames(self) -> list[str]:
        return [file.filename for file in self.files]

    @contextmanager
    def opened(self, number: int, uncache: bool = False) -> Iterator[Source]:
        """With `uncache`, the file then makes room in the system's cache."""
        from app.tables.formats.opening import open_source
        from app.tables.parts import naming_part

        file = self.files[number]
        with (
            naming_part(number, self.filenames),
            self.store.local("datasets", file.id) as path,
            open_source(path, file.options, self.limits) as source,
        ):
            yield source
            if uncache and hasattr(os, "posix_fadvise"):
                with path.open("rb") as content:
                    os.posix_fadvise(content.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def read(self, most_bytes: float = math.inf, as_text: frozenset[str] = frozenset()) -> "Table":
        """Raises TooBig as soon as the parts so far suggest that."""
        from app.tables.parts import joined, lost_spellings, with_common_names
        from app.tables.table import gathered

        parts, in_memory, on_disk = [], 0.0, 0
        all_bytes = sum(file.bytes for file in self.files)
        for number, file in enumerate(self.files):
            with self.opened(number) as source:
                in_memory += source.size.rows * source.size.row_bytes
                on_disk += file.bytes
                # A small part says little of the others, as a packed one's size shows.
                ratio = in_memory / on_disk if on_disk > _TELLING_BYTES else 1
                if (expected := in_memory + ratio * (all_bytes - on_disk)) > most_bytes:
                    raise TooBig(expected)
                parts.append(gathered(source, file.options, as_text))
        parts = with_common_names(parts)
        table, _ = joined(parts, self.filenames)
        had_points = {name for part in parts for name in part.with_points}
        if lost := lost_spellings(table, had_points - as_text):
            return self.read(most_bytes, as_text | lost)
        return table
