"""Reads a file as far as its cells."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from app.settings import Limits
from app.tables.formats.opening import open_source
from app.tables.options import ReadOptions
from app.tables.source import DroppedRows, Source


@dataclass
class Cells:
    source: Source
    rows: dict
    """Every row's cells, by line."""
    odd: dict
    """The code of each odd row, or that of its error, by line."""
    findings: dict
    """Messages, by code."""

    @property
    def data(self):
        return [cells for line, cells in self.rows.items() if line not in self.odd]


def read_cells(content, limits=None, expected=(), **options):
    with TemporaryDirectory() as folder:
        path = Path(folder, "table")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_source(path, ReadOptions.parse(options), limits or Limits(), expected) as source:
            rows, odd, dropped = {}, {}, DroppedRows()
            for batch in source.batches():
                lines = batch.lines.tolist()
                rows.update(zip(lines, batch.cells.rows(), strict=True))
                for position, row in batch.odd_rows.items():
                    odd[lines[position]] = row.error.code if row.error else row.code
                dropped.add(batch)
    findings = {each["code"]: each["message"] for each in source.findings + dropped.findings()}
    return Cells(source, rows, odd, findings)
