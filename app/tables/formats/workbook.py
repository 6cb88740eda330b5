"""xlsx, xls and ods."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import IO, Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from app.errors import Invalid, finding, listed, quoted, suggestion
from app.model.names import match_names
from app.settings import Limits
from app.tables.formats.bounds import check_width
from app.tables.formats.packed import BYTES_PER_CELL, check_unpacked
from app.tables.formats.text_rows import in_batches, native_number
from app.tables.layout.header import TOP_ROWS, find_layout
from app.tables.layout.odd_rows import mark_odd_rows
from app.tables.options import ReadOptions
from app.tables.source import Batch, Detected, Source, TextRow, no_rows


def read_workbook(
    file: IO[bytes], options: ReadOptions, limits: Limits, expected: list[str]
) -> Source:
    book = CalamineWorkbook.from_filelike(file)
    sheet, others = _choose_sheet(book, options.sheet)
    check_width(sheet.width, limits)
    check_unpacked(sheet.width * sheet.height * BYTES_PER_CELL, limits)
    top = list(islice(_records(sheet, options.skip_rows), TOP_ROWS))
    layout = find_layout(top, options, expected)
    if others and options.sheet is None:
        message = (
            f"Read the sheet {quoted(sheet.name)}. Set sheet to read {listed(others)} instead."
        )
        layout.findings.append(finding("other_sheets", message))

    def batches() -> Iterator[Batch]:
        parsed = in_batches(_records(sheet, layout.first_line - 1), len(layout.names), limits)
        return parsed if options.keep_rows else mark_odd_rows(parsed, layout.header)

    detected = Detected(format="workbook", sheet=sheet.name, header=layout.header is not None)
    return Source(layout.names, batches, detected, layout.findings, unit="row")


def _choose_sheet(book: CalamineWorkbook, asked: str | None) -> tuple[CalamineSheet, list[str]]:
    """The sheet asked for, by name or by place from 1; else the first visible one with a table."""
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets]
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    if asked is not None:
        name = (dict(enumerate(names, 1)).get(int(asked)) if asked.isdecimal() else None) or asked
        if (name := match_names([asked], names).get(asked, name)) not in names:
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


def _records(sheet: CalamineSheet, skip: int) -> Iterator[TextRow]:
    first = max(skip, sheet.start[0] if sheet.start else 0)
    for line, row in islice(enumerate(sheet.iter_rows(), 1), first, None):
        yield TextRow(line, [cell if type(cell) is str else _text(cell) for cell in row])


def _text(cell: Any) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    return native_number(cell) if isinstance(cell, float) else str(cell).lower()
