"""xlsx, xls and ods."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from app.errors import Invalid, finding, listed, quoted, suggestion
from app.model.names import match_names
from app.settings import MB, Limits
from app.tables.formats.bounds import check_unpacked, check_width
from app.tables.formats.kinds import file_kind
from app.tables.formats.text_rows import in_batches, native_number
from app.tables.layout.header import find_layout, top_rows
from app.tables.layout.odd_rows import with_odd_rows
from app.tables.options import ReadOptions
from app.tables.source import Batch, Detected, Source, TextRow, no_rows

_BYTES_PER_CELL = 32
_FAR_CELL = re.compile(rb' r="([A-Z]{2,3})\d+"[^<>]*(?<!/)>')
_LAST_CELL = re.compile(rb'.* r="[A-Z]+(\d+)"[^<>]*(?<!/)>', re.DOTALL)


def read_workbook(
    path: Path, options: ReadOptions, limits: Limits, expected: Sequence[str]
) -> Source:
    if file_kind(path) == "zip":
        _measure(path, limits)
    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    sheet, others = _choose_sheet(book, options.sheet)
    check_width(sheet.width, limits)
    check_unpacked(sheet.width * sheet.height * _BYTES_PER_CELL, limits)
    layout = find_layout(top_rows(_rows(sheet, options.skip_rows, set())), options, expected)
    findings = list(layout.findings)
    if others and options.sheet is None:
        message = f"Read the sheet {quoted(sheet.name)}. Set sheet to read {listed(others)}"
        findings.append(finding("other_sheets", f"{message} instead."))

    durations: set[int] = set()

    def parse() -> Iterator[Batch]:
        rows = _rows(sheet, layout.first_line - 1, durations)
        return in_batches(rows, len(layout.names), limits)

    detected = Detected(format="workbook", sheet=sheet.name, header=layout.header is not None)
    batches = parse if options.keep_rows else with_odd_rows(parse, layout)
    return Source(layout.names, batches, detected, findings, unit="row", durations=durations)


def _measure(path: Path, limits: Limits) -> None:
    """A sheet is loaded as a full rectangle, so one far cell counts for all that it spans."""
    with zipfile.ZipFile(path) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), limits)
        for member in archive.infolist():
            rows, far_columns = 0, set()
            with archive.open(member) as stream:  # fails if the content isn't of the stated size
                while block := stream.read(MB):
                    if "worksheets/" in member.filename and (last := _LAST_CELL.match(block)):
                        rows = max(rows, int(last[1]))
                        far_columns.update(_FAR_CELL.findall(block))
            columns = max(map(_column_number, far_columns), default=0)
            check_unpacked(rows * columns * _BYTES_PER_CELL, limits)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _choose_sheet(book: CalamineWorkbook, asked: str | None) -> tuple[CalamineSheet, list[str]]:
    """The sheet asked for, by name or by place from 1; else the first visible one with a table."""
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets]
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    if asked is not None:
        if asked.isdecimal() and 1 <= int(asked) <= len(names):
            name = names[int(asked) - 1]
        else:
            name = match_names([asked], names).get(asked, asked)
        if name not in names:
            raise Invalid(
                "unknown_sheet", f"There is no sheet {quoted(asked)}. {suggestion(asked, names)}"
            )
        if not (sheet := load(name)).height:
            raise no_rows()
        return sheet, []
    visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    for least_width in (2, 1):  # a cover sheet has one column
        for name in visible:
            sheet = load(name)
            if sheet.height > 1 and sheet.width >= least_width:
                return sheet, [other for other in visible if other != name]
    raise no_rows()


def _rows(sheet: CalamineSheet, skip: int, durations: set[int]) -> Iterator[TextRow]:
    first = max(skip, sheet.start[0] if sheet.start else 0)
    for line, row in islice(enumerate(sheet.iter_rows(), 1), first, None):
        if timedelta in map(type, row):
            durations.update(place for place, cell in enumerate(row) if type(cell) is timedelta)
        yield TextRow(line, [cell if type(cell) is str else _text(cell) for cell in row])


def _text(cell: Any) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    return native_number(cell) if isinstance(cell, float) else str(cell).lower()
