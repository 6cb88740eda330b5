"""Finds a table's header and first data row among the top rows of a file."""

import re
from collections import Counter
from dataclasses import dataclass
from statistics import median_low

from app.errors import Finding, Invalid, counted, finding, listed
from app.model.dates import read_date
from app.model.values import MISSING_WORDS, folded, read_number, shown
from app.tables.options import ReadOptions
from app.tables.source import TextRow, no_rows

TOP_ROWS = 300
_MOST_ROWS_ABOVE = 100
_ROWS_FOR_TYPES = 25


@dataclass
class Layout:
    names: list[str]
    header: list[str] | None
    first_line: int
    """Where the data starts."""
    findings: list[Finding]


def is_value(cell: str) -> bool:
    """Whether a cell holds a number or date in any spelling."""
    return any(read_number(cell, mark) is not None for mark in ".,") or any(
        read_date(folded(cell), order) is not None for order in ("dmy", "mdy")
    )


def is_blank(cell: str | None) -> bool:
    """Empty, or a dash that stands for empty."""
    return not shown(cell or "").strip("-–—=_ ")


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if shown(cell)]


def _used_width(cells: list[str]) -> int:
    return next((i for i in range(len(cells), 0, -1) if shown(cells[i - 1])), 0)


def usual_width(records: list[TextRow]) -> int:
    """The commonest number of cells in a row. On a tie the later rows decide, as titles lead."""
    return Counter(len(record.cells) for record in reversed(records)).most_common(1)[0][0]


class _Body:
    """What the columns hold, by which a row above them is judged."""

    def __init__(self, records: list[TextRow], na_values: list[str]) -> None:
        self.missing = MISSING_WORDS | set(map(folded, na_values))
        width = usual_width(records)
        self.rows = [record.cells for record in records if len(record.cells) == width]
        self.width = max(map(_used_width, self.rows))
        self.usually_filled = median_low(len(_filled(row)) for row in self.rows[-50:])
        below = (self.rows[1:] or self.rows)[-_ROWS_FOR_TYPES:]
        self.valued = set()
        for i in range(self.width):
            present = [row[i] for row in below if folded(row[i]) not in self.missing]
            if present and 2 * sum(map(is_value, present)) >= len(present):
                self.valued.add(i)

    def values(self, cells: list[str]) -> list[str]:
        return [cell for i, cell in enumerate(cells) if i in self.valued and is_value(cell)]

    def words(self, cells: list[str]) -> list[str]:
        """The words that stand where the rows below have numbers or dates."""
        over = [cell for i, cell in enumerate(cells) if i in self.valued]
        return [cell for cell in over if folded(cell) not in self.missing and not is_value(cell)]

    def novelty(self, cells: list[str]) -> list[bool]:
        """For each text column that repeats its levels, whether this row's is a new one."""
        others = [row for row in self.rows if row != cells] if self._once(cells) else self.rows[1:]
        columns = (
            (folded(cell), {folded(row[i]) for row in others})
            for i, cell in enumerate(cells[: self.width])
            if i not in self.valued and shown(cell)
        )
        return [
            cell not in levels
            for cell, levels in columns
            if cell in levels or 4 * len(levels) <= len(others)
        ]

    def _once(self, cells: list[str]) -> bool:
        # A header may recur where exports were pasted together, but its names are all distinct.
        return len(set(cells)) == len(cells) and self.rows.count(cells) <= 1 + len(self.rows) // 10

    def is_sparse(self, cells: list[str]) -> bool:
        return 2 * len(_filled(cells)) < self.usually_filled or len(cells) == 1 < self.width

    def is_data(self, cells: list[str]) -> bool:
        return len(_filled(cells)) >= self.usually_filled and not self.is_header(cells)

    def is_header(self, cells: list[str]) -> bool:
        numbers = [shown(cell) for cell in self.values(cells)]
        if _counts_up(numbers):
            return True
        novel = self.novelty(cells)
        if words := self.words(cells):  # unless it is a row of data with a stray word in it
            has_known_levels = bool(novel) and not any(novel) and len(words) == 1
            return not (has_known_levels or any(re.search(r"\d[.,]\d+$", n) for n in numbers))
        return bool(novel) and all(novel) if numbers else 2 * sum(novel) >= len(novel)

    def is_units(self, cells: list[str]) -> bool:
        if all(map(is_blank, cells)):  # no units to give, or a rule under the header
            return True
        words = self.words(cells)
        if not words or self.values(cells) or any(re.match(r"\s*[<>~≤≥]", w) for w in words):
            return False
        texts = [cell for i, cell in enumerate(cells[: self.width]) if i not in self.valued]
        if len(words) == len(self.valued) > 1:
            return all(self.novelty(cells))
        return all(map(is_blank, texts)) and (bool(texts) or words[0].strip()[0] in "([")


def _counts_up(cells: list[str]) -> bool:
    """Whether these are the names 0, 1, 2, 3, … or a run of years."""
    if len(cells) < 2 or not re.fullmatch(r"0|(19|20)\d\d", cells[0]):
        return False
    start = int(cells[0])
    return cells == [str(start + i) for i in range(len(cells))] and (start > 0 or len(cells) > 3)


def find_layout(records: list[TextRow], options: ReadOptions, expected: list[str]) -> Layout:
    written = [record for record in records if record.cells]
    records = [record for record in written if _used_width(record.cells)]
    if not records:
        raise no_rows()
    body = _Body(records, options.na_values)
    at = _row_naming(records, expected)
    is_numbered = bool(expected) and all(re.fullmatch(r"column_\d+", name) for name in expected)
    if options.header is False or (at is None and is_numbered and not options.header):
        at = None
    elif at is None:
        at = _find_header(records, body, options.header)
    findings = []
    if at is None:
        header, width = None, body.width
        start = next(i for i, record in enumerate(records) if len(record.cells) >= width)
        skipped = records[:start]
    else:
        header, start, skipped = records[at].cells, at + 1, records[:at]
        width = max(_used_width(header), min(body.width, len(header)))
        if options.keep_rows:
            records = records[:start] + [each for each in written if each.line > records[at].line]
        elif start + 1 < len(records) and body.is_units(records[start].cells):
            message = f"Line {records[start].line} was skipped, as it holds units and no values."
            findings.append(finding("units_row", message))
            start += 1
    if start == len(records):
        raise no_rows()
    if skipped:
        message = f"Skipped {counted(len(skipped), 'line')} above the table, which starts on line "
        findings.append(finding("title_rows", f"{message}{records[len(skipped)].line}."))
    if header is None and options.header is None and not options.column_names:
        message = f"The first row looks like data, so the columns are column_1 to column_{width}."
        findings.append(finding("no_header", f"{message} Send header=true if it holds names."))
    given = header[:width] if header else [f"column_{i}" for i in range(1, width + 1)]
    return Layout(own_names(given, options, findings), header, records[start].line, findings)


def _row_naming(records: list[TextRow], expected: list[str]) -> int | None:
    wanted = set(map(folded, expected))
    rows = enumerate(records[:_MOST_ROWS_ABOVE] if wanted else [])
    return next((i for i, record in rows if wanted <= set(map(folded, record.cells))), None)


def _find_header(records: list[TextRow], body: _Body, required: bool | None) -> int | None:
    """The row with the most distinct names, among those above the data."""
    top = [record.cells for record in records[:_MOST_ROWS_ABOVE]]
    if body.valued:
        end = next((i for i, cells in enumerate(top) if body.is_data(cells)), len(top))
    else:  # among words alone, only the first full row can be told from data
        end = next(
            (i + body.is_header(row) for i, row in enumerate(top) if not body.is_sparse(row)), 1
        )

    def merit(at: int) -> tuple[int, bool, bool]:
        names = {cell for cell in _filled(top[at][: body.width]) if not is_blank(cell)}
        if body.words(top[at]):
            names -= set(body.values(top[at]))
        return len(names), len(top[at]) >= body.width, not top[at][0].startswith(("#", "//"))

    candidates = [
        i for i in range(end) if body.is_header(top[i]) and len(top[i]) >= min(2, body.width)
    ]
    candidates = [i for i in candidates if len(top[i]) >= body.width or not body.is_sparse(top[i])]
    if not candidates:
        return min(end, len(top) - 1) if required else None
    return max(candidates, key=merit)


def own_names(names: list[str], options: ReadOptions, findings: list[Finding]) -> list[str]:
    """The file's names for its columns, or the user's."""
    if options.column_names and len(options.column_names) != len(names):
        detail = f"column_names has {len(options.column_names)} names for {len(names)} columns."
        raise Invalid("invalid_field", f"{detail} Give one for each.")
    return unique_names(options.column_names or names, findings)


def unique_names(given: list[str], findings: list[Finding]) -> list[str]:
    """Name the blank and repeated columns, never with a name that the file already uses."""
    given = [shown(name) for name in given]
    taken, names, renamed = set(map(folded, given)), {}, []
    for position, name in enumerate(given, 1):
        if not name or name in names:
            stem = name = name or f"column_{position}"
            copy = 1
            while folded(name) in taken:
                copy += 1
                name = f"{stem}_{copy}"
            taken.add(folded(name))
            renamed.append(name)
        names[name] = position
    if renamed:
        message = f"Columns with a blank or repeated name are now called {listed(renamed)}."
        findings.append(finding("renamed_columns", message, renamed))
    return list(names)
