"""Finds a table's header and first data row among the top rows of a file."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from app.errors import Finding, counted, finding
from app.model.values import folded
from app.settings import MB
from app.tables.layout.body import Body, is_blank, used_width
from app.tables.layout.names import own_names
from app.tables.options import ReadOptions
from app.tables.source import TextRow, no_rows

ROW_NAMES = "row_names"
_TOP_ROWS = 300
_MOST_ROWS_ABOVE = 100
_SURVEY_ID = '{"ImportId":'


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: list[str] | None
    first_line: int
    """Where the data starts."""
    decimal: str
    """The mark that the top rows favour, by which totals are added up."""
    findings: list[Finding]


def top_rows(rows: Iterable[TextRow]) -> list[TextRow]:
    """The rows that the layout is told from."""
    top, size = [], 0
    for row in rows:
        top.append(row)
        size += sum(map(len, row.cells))
        if len(top) == _TOP_ROWS or (size > MB and len(top) > 10):
            break
    return top


def find_layout(top: list[TextRow], options: ReadOptions, expected: Sequence[str]) -> Layout:
    rows = [row for row in top if used_width(row.cells)]
    if not rows:
        raise no_rows()
    body = Body([row.cells for row in rows], options.na_values)
    findings: list[Finding] = []
    if options.header is not False:
        rows = _with_row_names(rows, body, findings)
    at = _header_place([row.cells for row in rows[:_MOST_ROWS_ABOVE]], body, options, expected)
    if at is None:
        header = None
        given = [f"column_{i}" for i in range(1, body.width + 1)]
        titles = next(i for i, row in enumerate(rows) if len(row.cells) >= body.width)
        data = rows[titles:]
    else:
        if error := rows[at].error:
            raise error
        header, titles = rows[at].cells, at
        given = header[: max(used_width(header), body.width)]
        if options.keep_rows:
            data = [row for row in top if row.cells and row.line > rows[at].line]
        else:
            data = _past_descriptions(rows[at + 1 :], body, findings)
    if not data:
        raise no_rows()
    if titles:
        message = f"Skipped {counted(titles, 'line')} above the table, which starts on line"
        findings.append(finding("title_rows", f"{message} {rows[titles].line}."))
    if header is None and options.header is None and not options.column_names:
        message = f"The first row looks like data, so the columns are column_1 to {given[-1]}."
        findings.append(finding("no_header", f"{message} Send header=true if it holds names."))
    names, renamed = own_names(given, options)
    return Layout(names, header, data[0].line, body.decimal_mark(), findings + renamed)


def _with_row_names(rows: list[TextRow], body: Body, findings: list[Finding]) -> list[TextRow]:
    """R names each row in a first column, for which its header has no cell. This adds one."""
    first = next(i for i, row in enumerate(rows) if row.cells is body.rows[0])
    if first == 0 or body.width < 3 or len(body.rows) < 3:
        return rows
    above, labels = rows[first - 1], [row[0] for row in body.rows]
    header = [ROW_NAMES, *above.cells]
    are_names = len(set(labels)) == len(labels) and not any(
        re.fullmatch(r"\s*-?\d*[.,]\d+\s*", label) for label in labels
    )
    is_one_short = len(header) == body.width and not any(map(is_blank, header))
    is_title = body.words(body.rows[0]) if body.value_columns else body.is_header(body.rows[0])
    if is_title or not (is_one_short and are_names and body.is_header(header)):
        return rows
    message = f"The header is one name short, so the first column is now called {ROW_NAMES!r}."
    findings.append(finding("renamed_columns", message, [ROW_NAMES]))
    return [*rows[: first - 1], above._replace(cells=header), *rows[first:]]


def _header_place(
    rows: list[list[str]], body: Body, options: ReadOptions, expected: Sequence[str]
) -> int | None:
    if options.header is False:
        return None
    if wanted := set(map(folded, expected)):
        for place, cells in enumerate(rows):
            if wanted <= set(map(folded, cells)):
                return place
        if not options.header and all(re.fullmatch(r"column_\d+", name) for name in expected):
            return None
    if ids := _survey_ids_place(rows):
        return max(ids - 2, 0)
    return _likeliest_header(rows, body, is_required=bool(options.header))


def _likeliest_header(rows: list[list[str]], body: Body, is_required: bool) -> int | None:
    """The row with the most distinct names, among those above the data."""
    if body.value_columns:
        end = next((i for i, cells in enumerate(rows) if body.is_data(cells)), len(rows))
    else:  # among words alone, only the first full row can be told from data
        full = next((i for i, cells in enumerate(rows) if not body.is_sparse(cells)), 0)
        end = full + 1 if body.is_header(rows[full]) else full

    def merit(place: int) -> tuple[int, bool, bool]:
        cells = rows[place]
        names = {cell for cell in cells[: body.width] if not is_blank(cell)}
        if body.words(cells):
            names -= set(body.values(cells))
        is_comment = cells[0].startswith(("#", "//"))
        return len(names), len(cells) >= body.width, not is_comment

    candidates = [
        place
        for place, cells in enumerate(rows[:end])
        if body.is_header(cells) and (len(cells) >= body.width or not body.is_sparse(cells))
    ]
    if candidates:
        return max(candidates, key=merit)
    return min(end, len(rows) - 1) if is_required else None


def _survey_ids_place(rows: list[list[str]]) -> int | None:
    """Qualtrics writes names, then the questions, then a row of its own ids."""
    return next((i for i, cells in enumerate(rows) if cells[0].startswith(_SURVEY_ID)), None)


def _past_descriptions(rows: list[TextRow], body: Body, findings: list[Finding]) -> list[TextRow]:
    """The rows under the header, without those that describe the columns."""
    ids = _survey_ids_place([row.cells for row in rows[:2]])
    if ids is not None:
        count, content = ids + 1, "a survey's questions or ids"
    elif len(rows) > 1 and not rows[0].error and body.describes_columns(rows[0].cells):
        count, content = 1, "units or descriptions"
    else:
        return rows
    for row in rows[:count]:
        message = f"Line {row.line} was skipped, as it holds {content} and no values."
        findings.append(finding("units_row", message))
    return rows[count:]
