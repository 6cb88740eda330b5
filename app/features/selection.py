"""Which columns a model learns from, and which one keeps related rows together."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.errors import Finding, Invalid, finding, listed, quoted
from app.features.prose import is_prose
from app.features.row_numbers import is_row_number
from app.tables.columns.column import Column
from app.tables.columns.names import named_as_id
from app.tables.table import Table

_REASONS = {
    "id_column": "an id says nothing about new rows",
    "free_text": "names, codes and other text whose values hardly repeat make no categories",
    "empty_column": "there are no values",
}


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
    takes_prose: bool,
) -> Selection:
    """Without `takes_prose`, only a column that the user asked for is used by its words."""
    others = [column for column in table.columns.values() if column is not target]
    ids = {
        column: _count(column)
        for column in others
        if named_as_id(column.name) and not _is_declared_text(column)
    }
    most_levels = min(max_levels, max(20, len(table) / 2))
    unusable = {
        column for column, count in ids.items() if count.values > most_levels or not count.repeats
    }
    findings: list[Finding] = []
    if named is None:
        candidates = [column for column in others if column not in exclude]
        features = _usable(table, candidates, unusable, findings)
        if not takes_prose:
            features = _without_prose(features, findings)
    else:
        features = _named(table, named, target, exclude)
    if not features:
        why = "".join(f" {found['message']}" for found in findings)
        raise Invalid("no_features", f"There is no column to learn from beside the target.{why}")
    repeating = [c for c in ids if c in unusable and ids[c].repeats and c not in features]
    if len(repeating) > 1:
        repeating.sort(key=lambda column: (_spread_within(column, target), ids[column]))
    few_ids = ids.keys() - unusable
    return Selection([_as_feature(c, c in few_ids) for c in features], repeating, findings)


def _named(table: Table, names: list[str], target: Column, exclude: list[Column]) -> list[Column]:
    features = list(dict.fromkeys(table.column(name, "features") for name in names))
    for column in features:
        if column is target or column in exclude:
            role = "the target" if column is target else "in exclude too"
            detail = f"features names {quoted(column.name)}, which is {role}. Take it out."
            raise Invalid("invalid_field", detail)
    return features


def _usable(
    table: Table, candidates: list[Column], unusable_ids: set[Column], findings: list[Finding]
) -> list[Column]:
    renamed = [found["columns"] for found in table.findings if found["code"] == "renamed_columns"]
    first_is_blank = any("column_1" in names for names in renamed)
    features, left_out = [], defaultdict(list)
    for column in candidates:
        has_no_name = first_is_blank and column.name == "column_1"
        if column.missing.all() and not column.problem:
            left_out["empty_column"].append(column.name)
        elif column in unusable_ids or is_row_number(column, has_no_name, len(candidates) == 1):
            left_out["id_column"].append(column.name)
        elif column.is_free_text and not _has_words(column):
            left_out["free_text"].append(column.name)
        else:
            features.append(column)
    for code, names in left_out.items():
        message = f"Left out {listed(names)}: {_REASONS[code]}.{_way_in(code)}"
        findings.append(finding(code, message, names))
    return features


def _is_declared_text(column: Column) -> bool:
    return column.is_free_text and column.is_declared


def _has_words(column: Column) -> bool:
    return _is_declared_text(column) or is_prose(column)


def _without_prose(features: list[Column], findings: list[Finding]) -> list[Column]:
    prose = [column for column in features if column.is_free_text and not column.is_declared]
    if names := [column.name for column in prose]:
        message = f"Left out {listed(names)}: without a penalty, so many words would overfit."
        findings.append(finding("free_text", f"{message} Add one, or name it in features.", names))
    return [column for column in features if column not in prose]


def _way_in(code: str) -> str:
    if code == "free_text":
        return " To use such a column by its words, give it the type 'text' in column_types."
    return "" if code == "empty_column" else " To use such a column, name it in features."


class _Count(NamedTuple):
    values: int
    repeats: bool


def _count(id: Column) -> _Count:
    entities = id.as_group()
    present = entities.groups[~entities.missing]
    values = int(np.count_nonzero(np.bincount(present)))
    return _Count(values, repeats=values < len(present))


def _spread_within(id: Column, target: Column) -> float:
    """The target's variance among rows that share the id."""
    known = ~target.missing
    values = target.values[known]
    groups = np.unique(id.as_group().groups[known], return_inverse=True)[1]
    means = np.bincount(groups, values) / np.bincount(groups)
    freedom = len(values) - len(means)
    return float(((values - means[groups]) ** 2).sum() / freedom) if freedom else np.inf


def _as_feature(column: Column, is_id: bool) -> Column:
    """Store 7 is not more than store 6."""
    if _has_words(column):
        return column.as_text()
    is_numbered = is_id and column.type == "number" and not column.is_declared
    return column.with_levels() if is_numbered or column.is_free_text else column
