"""A stored table, as a worker gets hold of it. The heavy imports wait until then."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from app.settings import Limits
from app.storage.datasets import StoredFile
from app.storage.files import Store
from app.tables.source import Source

if TYPE_CHECKING:
    from app.tables.table import RawTable, Table


@dataclass(frozen=True)
class Data:
    store: Store
    files: tuple[StoredFile, ...]
    limits: Limits

    @property
    def filenames(self) -> list[str]:
        return [file.filename for file in self.files]

    @contextmanager
    def opened(self, number: int) -> Iterator[Source]:
        from app.tables.formats.opening import open_source
        from app.tables.parts import naming_part

        file = self.files[number]
        with (
            naming_part(number, self.filenames),
            self.store.local("datasets", file.id) as path,
            open_source(path, file.options, self.limits) as source,
        ):
            yield source

    def read(self, as_text: frozenset[str] = frozenset()) -> "Table":
        from app.tables.parts import joined, lost_spellings, with_common_names

        parts = with_common_names([self._gathered(i, as_text) for i in range(len(self.files))])
        table, _ = joined(parts, self.filenames)
        had_points = {name for part in parts for name in part.with_points}
        if lost := lost_spellings(table, had_points - as_text):
            return self.read(as_text | lost)
        return table

    def _gathered(self, number: int, as_text: frozenset[str]) -> "RawTable":
        from app.tables.table import gathered

        with self.opened(number) as source:
            return gathered(source, self.files[number].options, as_text)
