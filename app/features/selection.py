"""Which columns a model learns from, and which one keeps related rows together."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from app.errors import Finding, Invalid, finding, listed, quoted
from app.tables.column import Column, named_as_id
from app.tables.table import Table

_REASONS = {
    "id_column": "an id says nothing about new rows",
    "free_text": "free text, whose values hardly repeat, makes no categories",
    "empty_column": "there are no values",
}
_ROW_NUMBER_NAME = re.compile(
    r"unnamed: ?0|__index_level_\d+__|index|row ?(number|num|no|names?)?", re.IGNORECASE
)


@dataclass
class Selection:
    features: list[Column]
    repeating_ids: list[Column]
    """First the one whose rows are most alike in the target, since it would leak the most."""
    findings: list[Finding]


def select_features(
    table: Table,
    target: Column,
    named: list[str] | None,
    exclude: list[Column],
    max_levels: int,
) -> Selection:
    others = [column for column in table.columns.values() if column is not target]
    ids = {c: _distinct(c) for c in others if named_as_id(c.name) or _is_row_number(c, table)}
    unusable = {
        c
        for c, (count, repeats) in ids.items()
        if count > min(max_levels, max(20, len(table) / 2)) or not repeats
    }
    left_out = defaultdict(list)
    if named is not None:
        features = list(dict.fromkeys(table.column(name, "features") for name in named))
        for column in features:
            if column is target or column in exclude:
                role = "the target" if column is target else "in exclude too"
                detail = f"features names {quoted(column.name)}, which is {role}. Take it out."
                raise Invalid("invalid_field", detail)
    else:
        features = []
        for column in others:
            if column in exclude:
                continue
            if column.missing.all() and not column.problem:
                left_out["empty_column"].append(column.name)
            elif column in unusable or column.type == "text":
                left_out["id_column" if column in unusable else "free_text"].append(column.name)
            else:
                features.append(column)
    findings = [
        finding(code, f"Left out {listed(names)}: {_REASONS[code]}.{_way_in(code)}", names)
        for code, names in left_out.items()
    ]
    if not features:
        why = "".join(f" {each['message']}" for each in findings)
        raise Invalid("no_features", f"There is no column to learn from beside the target.{why}")
    repeating = [c for c in ids if c in unusable and ids[c][1] and c not in features]
    features = [_as_levels(c) if c in ids and c not in unusable else c for c in features]
    if len(repeating) > 1:
        repeating.sort(key=lambda column: (_spread_within(column, target), ids[column]))
    return Selection(features, repeating, findings)


def _way_in(code: str) -> str:
    return "" if code == "empty_column" else " To use such a column, name it in features."


def _distinct(column: Column) -> tuple[int, bool]:
    """How many values it has, and whether any recurs."""
    present = column.groups[~column.missing]
    count = int(np.count_nonzero(np.bincount(present)))
    return count, count < len(present)


def _spread_within(id: Column, target: Column) -> float:
    """The target's variance among rows that share the id."""
    known = ~target.missing
    values = (target.numbers if target.is_numeric else target.coded.codes)[known]
    groups = np.unique(id.groups[known], return_inverse=True)[1]
    means = np.bincount(groups, values) / np.bincount(groups)
    freedom = len(values) - len(means)
    return float(((values - means[groups]) ** 2).sum() / freedom) if freedom else np.inf


def _is_row_number(column: Column, table: Table) -> bool:
    """An index that pandas or R wrote out, under a blank name or one that says so."""
    blank = column.name == "column_1" and any(
        each["code"] == "renamed_columns" and column.name in each["columns"]
        for each in table.findings
    )
    if column.type != "number" or not (blank or _ROW_NUMBER_NAME.fullmatch(column.name)):
        return False
    return not (column.numbers % 1).any() and not _distinct(column)[1]


def _as_levels(column: Column) -> Column:
    """Store 7 is not more than store 6."""
    is_number = column.type == "number" and not column.declared
    return replace(column, type="category") if is_number else column
