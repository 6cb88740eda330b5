"""Which columns a model learns from, and which one keeps related rows together."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.errors import Finding, Invalid, finding, listed, quoted
from app.features.row_numbers import is_row_number
from app.model.arrays import fractions
from app.tables.columns.cells import TextCells
from app.tables.columns.column import Column
from app.tables.columns.inference import hardly_recur
from app.tables.columns.names import named_as_entity, named_as_id
from app.tables.columns.prose import is_prose
from app.tables.table import Table

FEWEST_ENTITIES = 20
_SHARE_OF_RECURRING_TEXTS = _SHARE_OF_A_STOCK_PHRASE = 0.2
_REASONS = {
    "id_column": "an id or a row number says nothing about new rows",
    "free_text": "names, codes and other text whose values hardly repeat make no categories",
    "empty_column": "there are no values",
}


@dataclass
class Selection:
    features: list[Column]
    repeating_ids: list[Column]
    """First the one whose rows are most alike in the target, since it would leak the most."""
    row_numbers: set[str]
    findings: list[Finding]


def select_features(
    table: Table,
    target: Column,
    named: list[str] | None,
    exclude: list[Column],
    max_levels: int,
    takes_prose: bool,
    groups_entities: bool,
) -> Selection:
    """Without `takes_prose`, only a column that the user asked for is used by its words."""
    others = [column for column in table.columns.values() if column is not target]
    ids = {
        column: _count(column)
        for column in others
        if (named_as_id(column.name) and not _is_declared_text(column))
        or (groups_entities and _is_entity(column))
    }
    most_levels = min(max_levels, max(20, len(table) / 2))
    unusable = {
        column
        for column, count in ids.items()
        if count.values > most_levels
        or not count.repeats
        or (groups_entities and _is_entity(column))
    }
    findings: list[Finding] = []
    candidates = [column for column in others if column not in exclude]
    row_numbers = _row_numbers(table, others, is_alone=len(candidates) == 1)
    if named is None:
        features = _usable(candidates, unusable | row_numbers, findings)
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
    features = [_as_feature(column, column in few_ids) for column in features]
    return Selection(features, repeating, {column.name for column in row_numbers}, findings)


def _named(table: Table, names: list[str], target: Column, exclude: list[Column]) -> list[Column]:
    features = list(dict.fromkeys(table.column(name, "features") for name in names))
    for column in features:
        if column is target or column in exclude:
            role = "the target" if column is target else "in exclude too"
            detail = f"features names {quoted(column.name)}, which is {role}. Take it out."
            raise Invalid("invalid_field", detail)
    return features


def _row_numbers(table: Table, columns: list[Column], is_alone: bool) -> set[Column]:
    renamed = [found["columns"] for found in table.findings if found["code"] == "renamed_columns"]
    nameless = "column_1" if any("column_1" in names for names in renamed) else None
    return {
        column for column in columns if is_row_number(column, column.name == nameless, is_alone)
    }


def _usable(candidates: list[Column], ids: set[Column], findings: list[Finding]) -> list[Column]:
    features, left_out = [], defaultdict(list)
    for column in candidates:
        if column.missing.all() and not column.problem:
            left_out["empty_column"].append(column.name)
        elif column in ids:
            left_out["id_column"].append(column.name)
        elif column.is_free_text and not has_words(column):
            left_out["free_text"].append(column.name)
        else:
            features.append(column)
    for code, names in left_out.items():
        message = f"Left out {listed(names)}: {_REASONS[code]}.{_way_in(code)}"
        findings.append(finding(code, message, names))
    return features


def _is_entity(column: Column) -> bool:
    """Whether it names people or accounts, of whom a model will meet new ones."""
    if not named_as_entity(column.name) or has_words(column):
        return False
    is_amount = column.type == "number" and (column.is_declared or fractions(column.values).any())
    return not is_amount and _count(column).values >= FEWEST_ENTITIES


def _is_declared_text(column: Column) -> bool:
    return column.is_free_text and column.is_declared


def has_words(column: Column) -> bool:
    return _is_declared_text(column) or is_prose(column)


def texts_recur(column: Column) -> bool:
    """As with a row for each rater. A stock phrase would put much of the table on one side."""
    if not (column.type == "text" and isinstance(column.cells, TextCells)):
        return False
    counts = np.bincount(column.cells.codes[~column.missing], minlength=1)
    if len(counts) < FEWEST_ENTITIES or counts.max() > _SHARE_OF_A_STOCK_PHRASE * len(column.cells):
        return False
    return bool(np.mean(counts > 1) > _SHARE_OF_RECURRING_TEXTS)


def _without_prose(features: list[Column], findings: list[Finding]) -> list[Column]:
    """Sentences that recur can still be levels."""
    prose = [column for column in features if column.is_free_text and not column.is_declared]
    left_out = [column for column in prose if hardly_recur(column.cells)]
    if names := [column.name for column in left_out]:
        message = f"Left out {listed(names)}: without a penalty, so many words would overfit."
        findings.append(finding("free_text", f"{message} Add one, or name it in features.", names))
    return [x.with_levels() if x in prose else x for x in features if x not in left_out]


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
    if has_words(column):
        return column.as_text()
    is_numbered = is_id and column.type == "number" and not column.is_declared
    return column.with_levels() if is_numbered or column.is_free_text else column
